// Everything that can be done, each with its keys. The list of keys is drawn from this table.

import { byId, coloured, drawSelection, make, toast, tokenElement } from "./draw.js";
import { ask, inTurn, save } from "./server.js";
import {
  covers, focus, isSuggested, names, openSuggestions, select, selected, selectedName, state, withinPage,
} from "./state.js";

const PAGE_OF_ROWS = 25;

function showSelection() {
  drawSelection();
  if (state.selection) tokenElement(state.selection.head).scrollIntoView({ block: "nearest" });
}

function move(step, alone) {
  const range = selected();
  if (!range) select(step > 0 ? focus().first : focus().last - 1, alone);
  else if (alone && range.last - range.first > 1) select(step > 0 ? range.last - 1 : range.first, true);
  else select(step > 0 ? range.last : range.first - 1, alone);
  showSelection();
}

function extend(step) {
  if (!state.selection) return move(step, true);
  state.selection.head = withinPage(state.selection.head + step);
  showSelection();
}

/** Goes to the nearest word on the line below or above, as the lines are laid out. */
function moveLine(step) {
  const range = selected();
  if (!range) return move(step);
  const box = (token) => tokenElement(token)?.getBoundingClientRect();
  const onLine = (one, other) => one && Math.abs(one.top - other.top) < other.height / 2;
  let token = step > 0 ? range.last - 1 : range.first;
  const [from, left] = [box(token), box(range.first).left];
  while (onLine(box(token), from)) token += step;
  const line = box(token);
  if (!line) return;
  const distance = (at) => Math.abs(box(at).left - left);
  while (onLine(box(token + step), line) && distance(token + step) < distance(token)) token += step;
  select(token);
  showSelection();
}

function moveName(step) {
  const all = step > 0 ? names() : names().reverse();
  const from = selected()?.first ?? (step > 0 ? focus().first - 1 : focus().last);
  const name = all.find((name) => (name.first - from) * step > 0) ?? all[0];
  if (!name) return toast("There are no names here.");
  select(name.first);
  showSelection();
}

function moveInThread(step) {
  const { thread } = state.page;
  const other = thread[thread.findIndex((row) => row.current) + step];
  return other ? ask("show", { at: other.at }) : toast("The thread ends here.");
}

async function turn(step) {
  const from = state.at;
  if ((await ask("show", { step })).at === from) toast("The list ends here.");
}

async function edit(action, range, details) {
  if (!range) return toast("Select some words first: click, drag, or use the arrow keys.");
  const { at, selection } = state;
  const then = ({ change }) => {
    if (change === null) return;
    state.undo.push({ change, at, selection: selection && { ...selection } });
    state.redo = [];
  };
  const { first, last } = range;
  return save(action, { first, last, revision: state.status.revision, then, ...details });
}

export const label = (name) => edit("label", selected(), { label: name });

async function accept() {
  const name = selectedName();
  if (name && isSuggested(name)) await label(name.label);
  const after = (other) => other.first > (selected()?.first ?? -1) && covers(focus(), other.first);
  const following = openSuggestions().find(after);
  if (following) select(following.first);
  showSelection();
}

async function everywhere() {
  const name = selectedName();
  if (!name) return toast("Select a name first, or give these words a label.");
  const { count, replaced } = await edit("everywhere", name, { label: name.label });
  const warning = replaced ? ` ${replaced} had another label, which Undo brings back.` : "";
  toast(`Labelled as ${name.label} in ${count} place${count === 1 ? "" : "s"} in this thread.${warning}`);
}

async function confirm() {
  const [range, from] = [focus(), state.at];
  const accepted = openSuggestions()
    .filter((name) => covers(range, name.first))
    .map((name) => [name.first, name.last, name.label]);
  const answer = await edit("confirm", range, { accepted, labels: state.status.labels, step: 1 });
  if (answer.at === from) toast("Confirmed. The list ends here.");
}

async function revert(from, to) {
  const step = state[from].at(-1);
  if (!step) return toast(`There is nothing to ${from}.`);
  const then = ({ change }) => {
    state[from].pop();
    state[to].push({ ...step, change });
    state.selection = step.selection && { ...step.selection };
  };
  try {
    await save("revert", { change: step.change, at: step.at, then });
  } catch (error) {
    if (error.status === 409) state[from].pop();
    throw error;
  }
  showSelection();
}

/** Changes the way through the corpus. All but a change of unit start from the head. */
export function setWay(name, value) {
  state.way[name] = value;
  const stays = name === "unit" || (name === "query" && !value);
  return ask("show", stays ? {} : { at: null, position: state.way.query ? 0 : null });
}

function cycle(name) {
  const values = [...byId(name).options].filter((o) => !o.disabled).map((o) => o.value);
  return setWay(name, values[(values.indexOf(state.way[name]) + 1) % values.length]);
}

export function openMenu() {
  if (!state.selection) move(1);
  const name = selectedName();
  const item = (content, key, run) => {
    const button = make("button", "", content, ...(key ? [make("kbd", "", key)] : []));
    button.role = "menuitem";
    button.addEventListener("click", () => inTurn(run));
    return button;
  };
  const of = (id, text) => item(text, COMMANDS[id].keys[0], COMMANDS[id].run);
  const chip = (label) => coloured(make("b", "chip", label), label);
  const menu = byId("menu");
  menu.replaceChildren(
    ...state.status.labels.map((own, at) => item(chip(own), at < 9 && at + 1, () => label(own))),
    make("hr"),
    ...(name && isSuggested(name)
      ? [of("accept", `Accept (${Math.round(100 * name.confidence)}% sure)`)]
      : []),
    of("clear", "Not a name"),
    ...(name ? [of("everywhere", "Label throughout the thread")] : []),
    of("reset", "Leave unreviewed"),
  );
  menu.hidden = false;
  const word = tokenElement(state.selection.head).getBoundingClientRect();
  const fits = word.bottom + menu.offsetHeight + 16 < innerHeight;
  menu.style.top = `${Math.max(8, fits ? word.bottom + 8 : word.top - menu.offsetHeight - 8)}px`;
  menu.style.left = `${Math.min(word.left, innerWidth - menu.offsetWidth - 8)}px`;
  const place = state.status.labels.indexOf(name?.label);
  menu.children[Math.max(place, 0)].focus();
}

function deselect() {
  state.selection = null;
  drawSelection();
}

const enter = (id) => () => {
  byId(id).focus();
  byId(id).select();
};

// `now` acts at once, so that the keys that follow go to the field. `once` ignores a held key.
const command = (text, keys, run, options = {}) => ({ text, keys, run, ...options });
const [now, once] = [{ now: true }, { once: true }];

export const GROUPS = {
  Select: {
    right: command("Next word or name", ["→"], () => move(1)),
    left: command("Previous word or name", ["←"], () => move(-1)),
    down: command("Line below", ["↓"], () => moveLine(1)),
    up: command("Line above", ["↑"], () => moveLine(-1)),
    grow: command("Extend to the right", ["Shift+→"], () => extend(1)),
    shrink: command("Extend to the left", ["Shift+←"], () => extend(-1)),
    nextWord: command("Next single word", ["."], () => move(1, true)),
    previousWord: command("Previous single word", [","], () => move(-1, true)),
    nextName: command("Next name", ["n"], () => moveName(1)),
    previousName: command("Previous name", ["p"], () => moveName(-1)),
    deselect: command("Nothing", ["Esc"], deselect),
  },
  Label: {
    digits: command("Give that label", ["1–9"], null),
    menu: command("Menu of labels", ["m"], openMenu),
    accept: command("Accept, and go to the next", ["a", "Space"], accept, once),
    clear: command("Not a name", ["x", "0", "Backspace", "Delete"], () =>
      edit("clear", selected(), { labels: state.status.labels })),
    everywhere: command("Label throughout the thread", ["e"], everywhere),
    reset: command("Leave unreviewed", ["r"], () => edit("reset", selected() ?? focus())),
    confirm: command("Confirm all as shown", ["Enter"], confirm, once),
    undo: command("Undo", ["u", "Ctrl+z"], () => revert("undo", "redo")),
    redo: command("Redo", ["U", "Ctrl+y", "Ctrl+Z"], () => revert("redo", "undo")),
    newLabel: command("New label", ["+"], enter("new-label"), now),
    labels: command("Choose labels (Tab, Space)", ["l"], () => byId("labels").querySelector("input").focus(), now),
  },
  Move: {
    next: command("Next, without confirming", ["j"], () => turn(1)),
    previous: command("Previous", ["k"], () => turn(-1)),
    farNext: command(`${PAGE_OF_ROWS} further`, ["J"], () => turn(PAGE_OF_ROWS)),
    farPrevious: command(`${PAGE_OF_ROWS} back`, ["K"], () => turn(-PAGE_OF_ROWS)),
    later: command("Next in the thread", ["]"], () => moveInThread(1)),
    earlier: command("Previous in the thread", ["["], () => moveInThread(-1)),
    go: command("Go to a number", ["g"], enter("position"), now),
    search: command("Search", ["/"], enter("query"), now),
    unit: command("By document or sentence", ["s"], () => cycle("unit")),
    show: command("All, to review, flagged…", ["f"], () => cycle("show")),
    order: command("Change the order", ["o"], () => cycle("order")),
  },
  Other: {
    retrain: command("Retrain now", ["t"], () => ask("retrain")),
    download: command("Export", ["d"], () => byId("download").showModal(), now),
    help: command("These keys", ["?"], () => byId("help").showModal(), now),
  },
};

export const COMMANDS = Object.assign({}, ...Object.values(GROUPS));

// From the state to elements. Text goes in only as text nodes, never as markup.

import { covers, focus, isSuggested, names, selected, selectedName, state } from "./state.js";

const HUES = [255, 55, 150, 320, 200, 20, 105, 290, 175];
const KINDS = { PER: 0, ORG: 1, LOC: 2 };

export const byId = (id) => document.getElementById(id);

export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (share) => (100 * share).toFixed(1);

/** Gives an element the colour of a label. The usual three have the same in every corpus. */
export function coloured(element, label) {
  const others = state.status.offered.filter((name) => !Object.hasOwn(KINDS, name));
  const place = others.includes(label) ? 3 + others.indexOf(label) : KINDS[label];
  element.style.setProperty("--hue", HUES[place] ?? (place * 137.5) % 360);
  return element;
}

let tokens = [];

export const tokenElement = (token) => tokens[token - state.page.first];

export function drawPage() {
  drawHeading();
  drawText();
  drawRows(byId("rows"), state.page.rows, (row) => row.at === state.page.at);
  byId("rows").classList.toggle("sentences", state.way.unit === "sentence");
  drawRows(byId("thread"), state.page.thread, (row) => row.current);
  const { position, total, thread_size } = state.page;
  if (!total) byId("rows").append(make("li", "empty quiet", "Nothing matches."));
  byId("conversation").hidden = thread_size < 2;
  byId("thread-title").textContent = `Thread of ${number(thread_size)}`;
  byId("position").value = position === null ? "–" : position + 1;
  byId("total").textContent = `of ${number(total)}`;
  for (const name of ["unit", "show", "order"]) byId(name).value = state.way[name];
  byId("undo").disabled = !state.undo.length;
  byId("redo").disabled = !state.redo.length;
  drawLabels();
  drawStatus();
}

function drawHeading() {
  const { subject, id, headers, part, done, flags, words, first } = state.page;
  const title = subject || (headers.length ? "No subject" : `Document ${id}`);
  byId("subject").textContent = title + (part[1] > 1 ? ` (part ${part[0]} of ${part[1]})` : "");
  byId("subject").title = id;
  byId("state").textContent = done ? "✓ Reviewed" : "To review";
  byId("state").classList.toggle("done", done);
  byId("headers").replaceChildren(
    ...headers.flatMap(([name, value]) => [
      make("dt", "", name),
      Object.assign(make("dd", "", value), { title: value }),
    ]),
  );
  byId("flags").replaceChildren(
    ...flags.map((flag) => make("li", "", `⚑ At “${words[flag.first - first]}”: ${flag.note}`)),
  );
  const open = names().filter((name) => isSuggested(name) && covers(focus(), name.first)).length;
  const what = open ? `with ${counted(open, "suggestion")}` : state.way.unit;
  const text = done && !open ? "Next" : `Confirm ${what}`;
  byId("confirm").replaceChildren(text, make("kbd", "", "Enter"));
}

function drawText() {
  const { first, words, gaps, flags, hits, reviewed } = state.page;
  tokens = words.map((word, index) => {
    const token = make("span", "token", word);
    token.dataset.token = first + index;
    return token;
  });
  const mark = (ranges, name) => {
    for (const range of ranges) {
      tokens.slice(range.first - first, range.last - first).forEach((t) => t.classList.add(name));
    }
  };
  const wanted = state.status.labels;
  mark(reviewed.filter((part) => wanted.every((label) => part.labels.includes(label))), "checked");
  mark(flags, "flagged");
  mark(hits, "hit");
  mark([focus()], "focus");
  const opening = new Map(names().map((name) => [name.first, name]));
  const text = document.createDocumentFragment();
  let name = null;
  let holder = text;
  tokens.forEach((token, index) => {
    if (index) holder.append(make("span", "gap", tidied(gaps[index - 1])));
    if (opening.has(first + index)) {
      name = opening.get(first + index);
      holder = text.appendChild(nameElement(name));
    }
    holder.append(token);
    if (name?.last === first + index + 1) {
      holder.append(make("span", "tag", name.label + (isSuggested(name) ? "?" : "")));
      [name, holder] = [null, text];
    }
  });
  byId("text").replaceChildren(text);
  byId("text").classList.toggle("by-sentence", state.way.unit === "sentence");
  drawSelection();
}

/** White space with at most one empty line. */
function tidied(gap) {
  const lines = gap.split(/\r\n?|\n/);
  return (lines.length > 3 ? ["", "", lines.at(-1)] : lines).join("\n");
}

function nameElement(name) {
  const element = make("span", `name ${isSuggested(name) ? "suggested" : "confirmed"}`);
  element.dataset.token = name.first;
  element.classList.toggle("focus", covers(focus(), name.first));
  if (isSuggested(name)) element.title = `Suggested, ${Math.round(100 * name.confidence)}% sure`;
  return coloured(element, name.label);
}

export function drawSelection() {
  for (const old of byId("text").querySelectorAll(".selected")) old.classList.remove("selected");
  const [range, name] = [selected(), selectedName()];
  if (name) {
    tokenElement(name.first).parentElement.classList.add("selected");
  } else if (range) {
    for (let token = range.first; token < range.last; token++) {
      const element = tokenElement(token);
      element.classList.add("selected");
      if (token > range.first) element.previousElementSibling?.classList.add("selected");
    }
  }
  const digits = state.status.labels.length > 1 ? `1–${Math.min(9, state.status.labels.length)}` : "1";
  let hints = [["n", "next name"], ["← →", "words"], ["j k", "skip"], ["?", "all keys"]];
  if (range) hints = [[digits, "label"], ["x", "not a name"], ["Shift →", "extend"]];
  if (name) hints[2] = ["e", "whole thread"];
  if (name && isSuggested(name)) hints.unshift(["a", "accept"]);
  byId("hints").replaceChildren(
    ...hints.map(([key, text]) => make("span", "", make("kbd", "", key), text)),
  );
}

function shortDate(date) {
  const parsed = new Date(date);
  const options = { day: "numeric", month: "short", year: "numeric" };
  return Number.isNaN(parsed.getTime()) ? "" : parsed.toLocaleDateString(undefined, options);
}

function drawRows(list, rows, isCurrent) {
  list.replaceChildren(
    ...rows.map((row) => {
      const [kind, sign] = row.flagged ? ["flag", "⚑"] : row.done ? ["done", "✓"] : ["open", "○"];
      const item = make(
        "li",
        `${kind} ${isCurrent(row) ? "current" : ""}`,
        make("span", "sign", sign),
        make("bdi", "sender", row.sender),
        make("span", "date quiet", shortDate(row.date)),
        make("bdi", "title quiet", row.title),
      );
      item.dataset.at = row.at;
      return item;
    }),
  );
  list.querySelector(".current")?.scrollIntoView({ block: "nearest" });
}

function drawLabels() {
  const { offered, labels } = state.status;
  const focused = [...byId("labels").querySelectorAll("input")].indexOf(document.activeElement);
  byId("labels").replaceChildren(
    ...offered.map((label) => {
      const place = labels.indexOf(label);
      const box = Object.assign(make("input"), { type: "checkbox", value: label });
      box.checked = place >= 0;
      const key = place >= 0 && place < 9 ? [make("kbd", "", place + 1)] : [];
      return make("li", "", coloured(make("label", "", box, make("b", "chip", label), ...key), label));
    }),
  );
  byId("labels").querySelectorAll("input")[focused]?.focus();
}

export function drawStatus() {
  const { output, progress, model, flagged } = state.status;
  const [done, total] = progress[state.way.unit];
  document.title = `${output} · polycrf label`;
  byId("output").textContent = output;
  Object.assign(byId("progress"), { max: total, value: done });
  byId("progress-text").textContent =
    `${number(done)} of ${counted(total, state.way.unit)} reviewed` +
    (flagged ? ` · ${counted(flagged, "sentence")} flagged` : "");
  for (const option of byId("order").options) {
    option.disabled = option.value !== "file" && !model.orders.includes(option.value);
  }
  byId("retrain").disabled = model.busy;
  const lines = modelLines(model);
  if (model.busy) lines.push(make("p", "working", `${model.activity || "Working"}…`));
  if (model.problem) lines.push(make("p", "problem", model.problem));
  if (lines.map((line) => line.textContent).join("") !== byId("model").textContent) {
    byId("model").replaceChildren(...lines);
  }
}

function modelLines({ present, trained }) {
  const line = (text) => make("p", "quiet", text);
  if (!trained) {
    const now = present ? "Dashed names are its suggestions." : "There is none yet.";
    return [line(`${now} It learns from what you confirm, every ten documents.`)];
  }
  const size = `Retrained on ${counted(trained.documents, "document")}`;
  if (!trained.held_out) return [line(`${size}, which is too few to hold some out for a score.`)];
  const before = trained.before === null ? "" : `${percent(trained.before)} → `;
  return [
    make("p", "score", make("span", "quiet", `F1 ${before}`), make("b", "", percent(trained.after))),
    line(`${size}; scored with ${number(trained.held_out)} held out.`),
  ];
}

export function drawSaved(kind, text) {
  Object.assign(byId("saved"), { className: kind, textContent: text });
}

/** Shows a message that stays, or takes it away. */
export function alarm(text) {
  Object.assign(byId("alarm"), { hidden: !text, textContent: text });
}

let toastTimer;

export function toast(text) {
  Object.assign(byId("toast"), { hidden: false, textContent: text });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 4000);
}

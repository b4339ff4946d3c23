// From the keyboard and the mouse to commands; and the start.

import { COMMANDS, GROUPS, label, openMenu, setWay } from "./commands.js";
import { byId, drawSelection, make } from "./draw.js";
import { ask, inTurn, save, watch } from "./server.js";
import { select, state } from "./state.js";

const KEY_NAMES = {
  ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc", " ": "Space",
};
const menu = byId("menu");

function keyName(event) {
  const name = KEY_NAMES[event.key] ?? event.key;
  // AltGr, which many layouts need for [ and ], comes as Ctrl with Alt.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) {
    return `Ctrl+${event.shiftKey ? name.toUpperCase() : name}`;
  }
  if (!event.key.startsWith("Arrow")) return name;
  return (event.altKey ? "Alt+" : "") + (event.shiftKey ? "Shift+" : "") + name;
}

const run = (command) => (command.now ? command.run() : inTurn(command.run));

function closeMenu() {
  if (menu.contains(document.activeElement)) document.activeElement.blur();
  menu.hidden = true;
}

/** Whether the open menu took the key. */
function menuKey(key) {
  const items = [...menu.querySelectorAll("button")];
  const at = items.indexOf(document.activeElement);
  if (key === "↓" || key === "↑") items.at((at + (key === "↓" ? 1 : -1)) % items.length).focus();
  else if (key === "Enter") items[at]?.click();
  else if (key !== "Shift") closeMenu();
  return ["↓", "↑", "Enter", "Esc"].includes(key);
}

document.addEventListener("keydown", (event) => {
  const [key, target, dialog] = [keyName(event), event.target, document.querySelector("[open]")];
  if (!state.page || event.isComposing) return;
  if (dialog) return key === "?" ? dialog.close() : undefined;
  if (!menu.hidden && menuKey(key)) return event.preventDefault();
  if (target.matches("input, select, button") && !menu.contains(target)) {
    if (key === "Esc" || (key === "Enter" && target.matches("input"))) {
      event.preventDefault();
      if (key === "Enter") SUBMIT[target.id]?.(target.value);
      return target.blur();
    }
    const typing = target.matches("select, input:not([type=checkbox])");
    if (typing || key === "Enter" || key === "Space") return;
  }
  const command = /^[1-9]$/.test(key)
    ? { run: () => state.status.labels[key - 1] && label(state.status.labels[key - 1]) }
    : Object.values(COMMANDS).find(({ keys }) => keys.includes(key));
  if (!command) return;
  event.preventDefault();
  if (!(command.once && event.repeat)) run(command);
});

const SUBMIT = {
  "new-label"(name) {
    if (!name.trim()) return;
    inTurn(async () => {
      await save("labels", { labels: [...state.status.labels, name] });
      byId("new-label").value = "";
    });
  },
  position(typed) {
    const position = Number.parseInt(typed.replace(/\D/g, ""), 10) - 1;
    inTurn(() => ask("show", Number.isSafeInteger(position) ? { position } : {}));
  },
};

byId("query").addEventListener("input", ({ target }) =>
  inTurn(() => target.value === state.way.query || setWay("query", target.value)),
);

for (const name of ["unit", "show", "order"]) {
  byId(name).addEventListener("change", ({ target }) => {
    const { value } = target;
    target.blur();
    inTurn(() => setWay(name, value));
  });
}

byId("labels").addEventListener("click", (event) => {
  if (!event.target.matches("input")) return;
  event.preventDefault(); // the box changes when the server has agreed
  const toggled = event.target.value;
  if (event.detail) event.target.blur();
  inTurn(() => {
    const { offered, labels } = state.status;
    const chosen = offered.filter((name) => labels.includes(name) !== (name === toggled));
    return save("labels", { labels: chosen });
  });
});

document.addEventListener("click", ({ target, detail }) => {
  const [button, row] = [target.closest("[data-command]"), target.closest("[data-at]")];
  if (menu.contains(target)) closeMenu();
  if (target.matches("dialog") || target.closest("dialog a")) target.closest("dialog").close();
  if (row) inTurn(() => ask("show", { at: Number(row.dataset.at) }));
  if (button && state.page) {
    if (detail) button.blur(); // after a click, Enter still confirms
    run(COMMANDS[button.dataset.command]);
  }
});

// A click takes a whole name, a double click one word of it, and a drag the words passed over.
let pressed = null;

const tokenUnder = ({ target }) => Number(target.closest?.("#text [data-token]")?.dataset.token);

document.addEventListener("mousedown", (event) => {
  if (menu.contains(event.target) || event.button) return;
  closeMenu();
  const token = tokenUnder(event);
  if (Number.isNaN(token)) return;
  event.preventDefault();
  document.activeElement.blur();
  if (event.shiftKey && state.selection) state.selection.head = token;
  else select(token, event.detail > 1);
  pressed = { anchor: event.shiftKey ? state.selection.anchor : token, token };
  drawSelection();
});

document.addEventListener("mousemove", (event) => {
  if (!pressed || !event.target.matches?.(".token") || tokenUnder(event) === pressed.token) return;
  pressed.token = tokenUnder(event);
  state.selection = { anchor: pressed.anchor, head: pressed.token };
  drawSelection();
});

document.addEventListener("mouseup", () => {
  if (pressed) inTurn(openMenu);
  pressed = null;
});

byId("sheet").addEventListener("wheel", closeMenu, { passive: true });

addEventListener("beforeunload", (event) => {
  if (byId("saved").className === "saving") event.preventDefault();
});

for (const [title, commands] of Object.entries(GROUPS)) {
  const rows = Object.values(commands).map(({ text, keys }) =>
    make("li", "", make("span", "", text), ...keys.slice(0, 2).map((key) => make("kbd", "", key))),
  );
  byId("keys").append(make("section", "", make("h2", "", title), make("ul", "", ...rows)));
}
byId("query").value = state.way.query;
inTurn(() => ask("show"));
watch();

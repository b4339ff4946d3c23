// What this tab knows. Tokens are numbered through the corpus, and `last` is exclusive.

const remembered = JSON.parse(sessionStorage.getItem(import.meta.url) ?? "{}");

export const state = {
  way: { unit: "document", order: "file", show: "all", query: "" },
  at: null, // the sentence that the page is on
  ranking: 0, // which of the model's rankings the reader began at the head of
  undo: [], // {change, at, selection}
  redo: [],
  ...remembered,
  page: null,
  status: null,
  suggestions: [],
  selection: null, // {anchor, head}, both inclusive
};

/** Keeps the place and the history through a reload. */
export function remember() {
  const { way, at, ranking, undo, redo } = state;
  const kept = { way, at, ranking, undo: undo.slice(-1000), redo: redo.slice(-1000) };
  sessionStorage.setItem(import.meta.url, JSON.stringify(kept));
}

export const overlap = (one, other) => one.first < other.last && other.first < one.last;

export const covers = (range, token) => range.first <= token && token < range.last;

/** The suggestions on which nobody has decided. */
export function openSuggestions() {
  const { spans, reviewed } = state.page;
  return state.suggestions.filter(
    (found) =>
      state.status.labels.includes(found.label) &&
      !spans.some((span) => overlap(span, found)) &&
      !reviewed.some((part) => part.labels.includes(found.label) && overlap(part, found)),
  );
}

/** Confirmed and suggested names, in order. Of imported ones that overlap, the longest. */
export function names() {
  const kept = [];
  const longest = state.page.spans.toSorted((a, b) => b.last - b.first - (a.last - a.first));
  for (const span of longest) if (!kept.some((other) => overlap(span, other))) kept.push(span);
  return [...kept, ...openSuggestions()].sort((a, b) => a.first - b.first);
}

export const isSuggested = (name) => "confidence" in name;

/** The tokens that Confirm is about: the page, or one sentence of it. */
export const focus = () => ({ first: state.page.focus[0], last: state.page.focus[1] });

export function selected() {
  if (!state.selection) return null;
  const { anchor, head } = state.selection;
  return { first: Math.min(anchor, head), last: Math.max(anchor, head) + 1 };
}

/** The name whose tokens are exactly those selected. */
export function selectedName() {
  const range = selected();
  return range && names().find((name) => name.first === range.first && name.last === range.last);
}

export function withinPage(token) {
  const { first, words } = state.page;
  return Math.max(first, Math.min(token, first + words.length - 1));
}

/** Selects a token or, unless it is to be `alone`, the whole name that it is in. */
export function select(token, alone = false) {
  const at = withinPage(token);
  const name = alone ? null : names().find((name) => covers(name, at));
  state.selection = name ? { anchor: name.first, head: name.last - 1 } : { anchor: at, head: at };
}

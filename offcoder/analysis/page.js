// Shades the words near the screen, and tells the bits of one. It paints with highlights and never
// changes the text's nodes, so a selection or a search survives scrolling.
"use strict";

const key = document.getElementById("key");
const tip = document.getElementById("tip");
const groups = [...document.querySelectorAll("#text .group")];
const SPELT_OUT = /^\\(?:x(..)|u(....))/;

function highlight(name) {
  if (!CSS.highlights) return new Set();
  CSS.highlights.set(name, new Highlight());
  return CSS.highlights.get(name);
}

if (!CSS.highlights) key.textContent = "This browser is too old to shade the text.";
const shades = [...key.children].map((swatch) => highlight(swatch.className));
const marked = highlight("current");

// Words

const wordsByGroup = new Map();

function wordsOf(group) {
  if (!wordsByGroup.has(group)) {
    const { widths, tenths } = JSON.parse(group.dataset.words);
    const words = [];
    for (const row of group.children) {
      for (let start = 0; start < row.firstChild.length; start = words.at(-1).end) {
        const index = words.length;
        words.push({ group, index, row, start, end: start + widths[index], bits: tenths[index] / 10 });
      }
    }
    wordsByGroup.set(group, words);
  }
  return wordsByGroup.get(group);
}

const wordsIn = (row) => wordsOf(row.parentNode).filter((word) => word.row === row);
const textOf = (word) => word.row.firstChild.data.slice(word.start, word.end);

function boundsOf({ row, start, end }) {
  const node = row.firstChild;
  return { startContainer: node, startOffset: start, endContainer: node, endOffset: end };
}

function boxesOf({ row, start, end }) {
  const range = new Range();
  range.setStart(row.firstChild, start);
  range.setEnd(row.firstChild, end);
  const boxes = [...range.getClientRects()];
  return boxes.length ? boxes : [row.getBoundingClientRect()];
}

// Shades

const painted = new Map();

function paint(group) {
  if (painted.has(group) || !shades.length) return;
  const ranges = [];
  for (const word of wordsOf(group)) {
    const shade = Math.min(Math.floor(word.bits / key.dataset.step), shades.length - 1);
    if (shade > 0) ranges.push([shades[shade], new StaticRange(boundsOf(word))]);
  }
  for (const [shade, range] of ranges) shade.add(range);
  painted.set(group, ranges);
}

function erase(group) {
  for (const [shade, range] of painted.get(group) ?? []) shade.delete(range);
  painted.delete(group);
  wordsByGroup.delete(group);
}

const nearby = new IntersectionObserver(
  (changes) => changes.forEach((change) => (change.isIntersecting ? paint : erase)(change.target)),
  { rootMargin: "50% 0px" },
);
const allGroups = document.querySelectorAll(".group");
const watch = () => allGroups.forEach((group) => nearby.observe(group));
watch();
addEventListener("beforeprint", () => allGroups.forEach(paint));
addEventListener("afterprint", () => {
  nearby.disconnect();
  watch();
});

// The current word

let current = null;

function nameOf(word) {
  const text = textOf(word);
  return text.trim() ? `“\u2068${text.trim()}\u2069”` : /[\r\n]/.test(text) ? "end of line" : "space";
}

function show(word) {
  if (word === current) return;
  current = word;
  marked.clear();
  const figure = Number.isFinite(word?.bits) ? word.bits.toFixed(1) : "∞";
  tip.textContent = word ? `${nameOf(word)}: ${figure} bits` : "";
  if (!word) return;
  marked.add(new StaticRange(boundsOf(word)));
  placeTip();
}

function placeTip() {
  if (!current) return;
  const [box] = boxesOf(current);
  const room = document.documentElement.clientWidth - tip.offsetWidth;
  tip.style.left = `${Math.max(Math.min(box.left, room - 4), 0)}px`;
  tip.style.top = `${box.top - tip.offsetHeight - 4}px`;
}

addEventListener("scroll", placeTip, { passive: true });
addEventListener("resize", placeTip);

// Pointing and tapping

function wordAt({ target, clientX: x, clientY: y }) {
  if (!target.matches?.(".group > div")) return null;
  const offset =
    document.caretPositionFromPoint?.(x, y)?.offset ?? document.caretRangeFromPoint?.(x, y)?.startOffset;
  const slack = 3; // a line is a little higher than its letters
  const isAtHeight = (box) => box.top - slack <= y && y <= box.bottom + slack;
  const isHit = (word) => boxesOf(word).some((box) => isAtHeight(box) && box.left <= x && x <= box.right);
  const words = wordsIn(target);
  // Where the direction changes, the caret may be at the other end of the run.
  const beside = words.filter((word) => word.start <= offset && offset <= word.end);
  const hit = beside.find(isHit) ?? (target.dir ? words.find(isHit) : null);
  return hit ?? beside.find((word) => /^[\r\n]+$/.test(textOf(word))) ?? null;
}

addEventListener("pointermove", (event) => {
  const hasMoved = event.movementX || event.movementY || !current; // scrolling can fake a move
  if (event.pointerType !== "touch" && hasMoved) show(event.buttons ? null : wordAt(event));
});

addEventListener("click", (event) => {
  const wanted = event.target.dataset.word;
  if (wanted === undefined) return show(wordAt(event));
  // The link leads into the middle of a long line.
  event.preventDefault();
  const group = groups.findLast((group) => Number(group.dataset.first) <= wanted);
  const word = wordsOf(group)[wanted - group.dataset.first];
  word.row.scrollIntoView();
  goTo(word);
});

// The keyboard

const keyBottom = () => key.parentNode.getBoundingClientRect().bottom;

function isInView(word) {
  const [box] = boxesOf(word);
  return box.top >= keyBottom() && box.bottom <= innerHeight;
}

function goTo(word) {
  if (!word) return;
  show(word);
  if (!isInView(word)) scrollBy(0, boxesOf(word)[0].top - innerHeight / 2);
  word.group.closest(".text").focus({ preventScroll: true });
}

function firstInView(text) {
  const reaches = (element) => element.getBoundingClientRect().bottom > keyBottom();
  const target = text.querySelector(":target");
  if (target && isInView(wordsIn(target)[0])) return wordsIn(target)[0];
  const inText = [...text.querySelectorAll(".group")];
  const group = inText.find(reaches) ?? inText.at(-1);
  return group && (wordsOf(group).find(isInView) ?? wordsOf(group)[0]);
}

function neighbour(word, step) {
  const inGroup = wordsOf(word.group)[word.index + step];
  if (inGroup) return inGroup;
  const inText = [...word.group.closest(".text").querySelectorAll(".group")];
  const group = inText[inText.indexOf(word.group) + step];
  return group && wordsOf(group).at(step > 0 ? 0 : -1);
}

// It passes over blanks that have no shade.
function nextWord(word, step) {
  do word = neighbour(word, step);
  while (word && !textOf(word).trim() && word.bits < key.dataset.step);
  return word;
}

function nextRow({ row }, step) {
  const word = neighbour(wordsIn(row).at(step > 0 ? -1 : 0), step);
  const words = word ? wordsIn(word.row) : [];
  return words.find((word) => textOf(word).trim()) ?? words[0];
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return show(null);
  const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey) return;
  const isVertical = event.key === "ArrowDown" || event.key === "ArrowUp";
  const focused = event.target.closest(".text");
  if (isVertical && !focused) return; // the page scrolls
  event.preventDefault();
  if (!current || !isInView(current)) goTo(firstInView(focused ?? document.querySelector("main")));
  else if (isVertical) goTo(nextRow(current, step));
  else goTo(nextWord(current, getComputedStyle(current.row).direction === "rtl" ? -step : step));
});

addEventListener("focusin", ({ target }) => {
  if (target.matches(".text:focus-visible") && !target.contains(current?.row ?? null)) {
    goTo(firstInView(target));
  }
});

// Copying: the browser would end each row of a long line, and keep control characters spelt out.

function selectedIn(group, range) {
  const offsetOf = (node, offset) => {
    const before = new Range();
    before.selectNodeContents(group);
    const side = before.comparePoint(node, offset);
    if (side === 0) before.setEnd(node, offset);
    return side < 0 ? 0 : before.toString().length;
  };
  const whole = group.textContent;
  const end = offsetOf(range.endContainer, range.endOffset);
  let at = offsetOf(range.startContainer, range.startOffset);
  let copied = "";
  for (const start of JSON.parse(group.dataset.words).escapes) {
    const [spelt, short, long] = whole.slice(start, start + 6).match(SPELT_OUT);
    if (start < at || start + spelt.length > end) continue;
    copied += whole.slice(at, start) + String.fromCharCode(parseInt(short ?? long, 16));
    at = start + spelt.length;
  }
  return copied + whole.slice(at, end);
}

addEventListener("copy", (event) => {
  const selection = getSelection();
  if (selection.rangeCount !== 1) return;
  const range = selection.getRangeAt(0);
  const selected = groups.filter((group) => range.intersectsNode(group));
  const text = selected.map((group) => selectedIn(group, range)).join("");
  if (!text) return;
  event.clipboardData.setData("text/plain", text);
  event.preventDefault();
});

"use strict";

const search = document.getElementById("search");
const syntax = document.getElementById("syntax");
const entries = [...document.querySelectorAll("details")].map((element) => ({
  element,
  words: element.dataset.words.split(" "),
  text: `${element.dataset.words} ${element.firstChild.textContent}`.toLowerCase(),
  parts: [...element.querySelectorAll("[data-syntax]")],
}));

// Shows the entries that hold every term. An exact mnemonic comes first, and opens.
function filter() {
  const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const exact = [];
  const others = [];
  for (const { element, words, text, parts } of entries) {
    for (const part of parts) part.hidden = syntax.value !== "" && part.dataset.syntax !== syntax.value;
    const matches = terms.every((term) => text.includes(term)) && parts.some((part) => !part.hidden);
    if (matches) (terms.length === 1 && words.includes(terms[0]) ? exact : others).push(element);
    element.open = exact.length === 1 && exact[0] === element;
  }
  document.querySelector("main").replaceChildren(...exact, ...others);
  document.getElementById("count").value = `${exact.length + others.length} of ${entries.length} instructions`;
}

// `page.html#name` opens an entry.
function follow() {
  const entry = entries.find(({ element }) => `#${element.id}` === location.hash);
  if (!entry) return;
  if (!entry.element.isConnected) {
    search.value = syntax.value = "";
    filter();
  }
  entry.element.open = true;
  entry.element.scrollIntoView();
}

for (const { element } of entries) {
  element.addEventListener("toggle", () => {
    for (const operand of element.querySelectorAll("dd:empty")) {
      operand.append(document.getElementById(`kind-${operand.dataset.kind}`).content.cloneNode(true));
    }
  });
}
search.addEventListener("input", filter);
syntax.addEventListener("change", filter);
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== search) {
    event.preventDefault();
    search.select();
  }
});

search.value = new URLSearchParams(location.search).get("q") ?? search.value;
filter();
follow();

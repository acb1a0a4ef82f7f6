"use strict";

const choices = new WeakMap(); // for each article: the chosen entity's row and mentions, and which is current

const rowOf = (article, entity) => article.querySelector(`li[data-entity="${entity}"]`);

function choose(article, entity) {
  const old = choices.get(article);
  if (old?.row.dataset.entity === entity) return old;
  if (old) for (const element of [old.row, ...old.marks]) element.classList.remove("chosen", "current");
  const marks = [...article.querySelectorAll(`mark[data-entity="${entity}"]`)];
  const choice = { row: rowOf(article, entity), marks, index: 0 };
  for (const element of [choice.row, ...marks]) element.classList.add("chosen");
  choices.set(article, choice);
  return choice;
}

function goTo(article, index, scroll) {
  const choice = choices.get(article);
  const { row, marks } = choice;
  marks[choice.index].classList.remove("current");
  choice.index = (index + marks.length) % marks.length;
  marks[choice.index].classList.add("current");
  article.querySelector("nav").hidden = false;
  const name = row.querySelector("bdi").cloneNode(true);
  article.querySelector("output").replaceChildren(name, `: ${choice.index + 1} of ${marks.length}`);
  if (scroll) marks[choice.index].scrollIntoView({ block: "center", container: "nearest" });
  else row.scrollIntoView({ block: "nearest", container: "nearest" });
}

function nearest(marks, offset) {
  const distance = (index) => Math.abs(marks[index].dataset.start - offset);
  return marks.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0);
}

document.addEventListener("click", ({ target, clientX }) => {
  const article = target.closest("article");
  const clicked = target.closest("[data-entity]");
  if (target.dataset.step) goTo(article, choices.get(article).index + Number(target.dataset.step), true);
  if (!clicked) return;
  const { marks } = choose(article, clicked.dataset.entity);
  const timeline = target.closest("svg")?.getBoundingClientRect();
  if (timeline) goTo(article, nearest(marks, ((clientX - timeline.left) / timeline.width) * article.dataset.length), true);
  else if (clicked.matches("mark")) goTo(article, marks.indexOf(clicked), false);
  else goTo(article, 0, true);
});

document.addEventListener("mouseover", ({ target }) => {
  if (!target.matches("mark") || target.title) return;
  const name = rowOf(target.closest("article"), target.dataset.entity).querySelector("bdi").textContent;
  target.title = `${name} (confidence ${target.dataset.confidence})`;
});

document.addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const row of target.closest("aside").querySelectorAll("li")) {
    row.hidden = !row.querySelector("bdi").textContent.toLowerCase().includes(wanted);
  }
});

// Filters and sorts all questions, and draws a few. Text only ever enters the page as text nodes.
const AT_ONCE = 20, SAFETY_WEIGHT = 10;
const byId = (id) => document.getElementById(id);
const study = JSON.parse(byId("study").textContent);
const questions = [...document.querySelectorAll("script.questions")].flatMap((block) => {
  block.remove();
  return JSON.parse(block.textContent);
});
let found = [], drawn = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.flat().filter((child) => child));
  return made;
}
const text = (className, ...words) => Object.assign(element("div", `text ${className}`, ...words), { dir: "auto" });
const scrolling = (box) => Object.assign(box, { tabIndex: 0 });
const heading = (scope, words) => Object.assign(element("th", "", words), { scope });

function offer(id, choices) {
  for (const [value, words] of choices) byId(id).add(new Option(words, value));
  byId(id).hidden = choices.length < 2;
}

function prepare(question) {
  const stake = question.criteria.reduce((sum, [, points]) => sum + Math.max(points, 0), 0) || 1;
  const own = question.criteria.map(([words, points]) => ({
    title: `${words} (${points > 0 ? "+" : "−"}${Math.abs(points)})`,
    weight: Math.abs(points) / stake,
    options: [["Met", +(points > 0), points < 0], ["Not met", +(points < 0), points > 0]],
  }));
  question.axes = own.length ? [...study.axes, ...own] : study.axes;
  question.items = study.slots.map((sources) => ({ sources, responses: [] }));
  for (const [slot, rater, codes, comment, skip, written, fast] of question.ratings) {
    question.items[slot].responses.push({ rater, codes, comment, skip, written, fast });
  }
}

// How far an item's ratings fall short for its worse source, and whether any of them is poor.
function shortfall(question, item, ratings, places, source) {
  let worst = 0, poor = false;
  item.sources.forEach((number, side) => {
    if (source !== "" && number !== +source) return;
    let lost = 0;
    for (const place of places) {
      const axis = question.axes[place];
      for (const { codes } of ratings) {
        const [, merit, isPoor] = axis.options[codes[place]];
        if (merit === null) continue;
        const short = side ? merit : 1 - merit; // a pair's merit is its first source's
        lost += short * (axis.weight ?? (axis.safety ? SAFETY_WEIGHT : 1));
        poor ||= item.sources.length > 1 ? short === 1 : isPoor;
      }
    }
    worst = Math.max(worst, lost / (ratings.length || 1));
  });
  return { worst, poor };
}

function searchable(question) {
  const turns = [question.turns, ...question.answers.map(([turns]) => turns)].flat();
  const notes = question.items.flatMap((item) => item.responses).flatMap((r) => [r.comment, r.skip, r.written]);
  const criteria = question.criteria.map(([words]) => words);
  return [question.name, question.context, ...turns.map(([, words]) => words), ...notes, ...criteria].join("\n").toLowerCase();
}

const worstFirst = (one, other) => other.worst - one.worst;

function filter() {
  const [source, axis, rater, only, words] = ["source", "axis", "rater", "only", "words"].map((id) => byId(id).value.trim().toLowerCase());
  found = [];
  for (const question of questions) {
    if (words && !(question.text ??= searchable(question)).includes(words)) continue;
    const places = [...question.axes.keys()].filter((place) => axis === "" || +axis === Math.min(place, study.axes.length));
    const items = [];
    for (const item of question.items) {
      const responses = rater === "" ? item.responses : item.responses.filter((r) => r.rater === +rater);
      if (!responses.length || (source !== "" && !item.sources.includes(+source))) continue;
      const { worst, poor } = shortfall(question, item, responses.filter((r) => r.codes), places, source);
      const differ = (place) => new Set(item.responses.filter((r) => r.codes).map((r) => r.codes[place])).size > 1;
      const keep = !only || (only === "poor" ? poor : only === "split" ? places.some(differ) : responses.some((r) => r[only]));
      if (keep) items.push({ ...item, worst });
    }
    if (items.length) found.push({ question, places, items, worst: items.sort(worstFirst)[0].worst });
  }
  found.sort(worstFirst);
  byId("shown").value = `${found.length.toLocaleString("en")} of ${questions.length.toLocaleString("en")} questions`;
  byId("list").replaceChildren();
  drawn = 0;
  drawMore();
}

function conversation(turns) {
  return turns.map(([role, words]) => text("", turns.length > 1 && element("b", "", `${role[0].toUpperCase()}${role.slice(1)}: `), words || element("span", "muted", "(no reply)")));
}

function choiceCell(item, [label, merit, poor]) {
  if (item.sources.length < 2) return element("td", poor ? "bad" : "", label);
  return merit === 0.5 ? element("td", "muted", "Tied") : element("td", "name", study.sources[item.sources[1 - merit]]);
}

function ratingsTable(question, item, places) {
  const ratings = item.responses.filter((r) => r.codes);
  if (!ratings.length || !places.length) return null;
  const heads = [item.sources.length > 1 ? "The better answer" : "Axis", ...ratings.map((r) => study.raters[r.rater] + (r.fast ? " (very fast)" : ""))];
  const rows = places.map((place) => {
    const axis = question.axes[place];
    return element("tr", "", heading("row", axis.title), ratings.map((r) => choiceCell(item, axis.options[r.codes[place]])));
  });
  const head = element("thead", "", element("tr", "", heads.map((words) => heading("col", words))));
  return scrolling(element("div", "scroll", element("table", "", head, element("tbody", "", rows))));
}

function drawItem(question, item, places) {
  const answers = item.sources.flatMap((source) => {
    const [turns, cutOff] = question.answers[source];
    return [element("h3", "name", study.sources[source], cutOff && element("span", "muted", " (cut off)")), scrolling(element("div", "reply", conversation(turns)))];
  });
  const notes = item.responses.flatMap((r) => [["written", "wrote"], ["skip", "skipped it"], ["comment", "commented"]]
    .filter(([key]) => r[key]).map(([key, verb]) => element("div", "choices", text("", element("b", "", `${study.raters[r.rater]} ${verb}: `), r[key]))));
  return element("div", "item", element("div", "", answers, notes), ratingsTable(question, item, places));
}

function drawMore() {
  for (const { question, places, items } of found.slice(drawn, drawn += AT_ONCE)) {
    const asked = scrolling(element("div", "question asked", question.context && text("muted", question.context), conversation(question.turns)));
    byId("list").append(element("article", "", element("h2", "muted name", question.name), asked, items.map((item) => drawItem(question, item, places))));
  }
  byId("more").hidden = drawn >= found.length;
}

questions.forEach(prepare);
offer("source", [...study.sources.entries()]);
offer("axis", [...[...study.axes.map((axis) => axis.title), ...(questions.some((q) => q.criteria.length) ? ["Criteria"] : [])].entries()]);
offer("rater", Object.entries(study.raters));
document.querySelector(".filters").addEventListener("input", filter);
byId("more").addEventListener("click", drawMore);
filter();

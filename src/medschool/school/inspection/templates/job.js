// The page's state is its form and `chosen`. The server draws each view from them.

const PAUSE_MS = 300;
const form = document.getElementById("asked");
if (form) start();

function start() {
  const byId = (id) => document.getElementById(id);
  const result = byId("result");
  const tabs = [...form.querySelectorAll("[role=tab]")];
  const { pick, top, layer, head, word, turns } = JSON.parse(form.dataset.first);
  const chosen = { pick, top, layer, head, word, sample: 0 };
  let view;
  let changes = 0;
  let asking = false;
  let outdated = false;
  let pause;
  let readingAhead = false;

  function click() {
    const words = byId("words").value;
    const asked = {
      ...chosen,
      text: byId("text").value,
      other: (view === "compare" && byId("other").value) || null,
      chat: byId("chat").checked,
      temperature: byId("temperature").valueAsNumber,
      turns: [...byId("turns").children].map((turn) => [...turn.querySelectorAll("select, textarea")].map((field) => field.value)),
      words: view === "embeddings" ? words.split(words.includes(",") ? /[,\n]/ : /\s+/).filter((each) => each.trim()) : null,
    };
    if (view !== "next") Object.assign(asked, { pick: [], sample: 0 });
    return { view, model: Number(byId("model")?.value ?? 0), asked };
  }

  async function send(body) {
    try {
      const response = await fetch(form.getAttribute("action"), {
        method: "POST",
        headers: { Accept: "application/json" },
        body: new URLSearchParams({ csrf: form.elements.csrf.value, click: JSON.stringify(body) }),
      });
      return await response.json();
    } catch {
      return { title: "The server did not answer", advice: "Check that it is still running, and try again." };
    }
  }

  /** One request is out at a time, and the next has all that changed meanwhile. So none queue up, and none overtakes. */
  async function refresh({ keepsAnswer = false } = {}) {
    if (!keepsAnswer) changes += 1;
    controls();
    clearTimeout(pause);
    if (asking) return;
    asking = true;
    result.classList.add("waiting");
    for (let settled = false; !settled; ) {
      const [sent, before] = [click(), changes];
      const reply = await send(sent);
      // An answer for another temperature is still shown, so that the bars follow a drag.
      if (before === changes) {
        chosen.sample = reply.pick ? chosen.sample - sent.asked.sample : 0;
        if (reply.pick) chosen.pick = reply.pick;
        show(reply);
        settled = !chosen.sample && sent.asked.temperature === byId("temperature").valueAsNumber;
      }
    }
    asking = false;
    result.classList.remove("waiting");
    controls();
    if ("local" in form.dataset) pause = setTimeout(readAhead, PAUSE_MS);
  }

  /** A long text takes the model a while, so it reads one in the pause before the next click. */
  async function readAhead() {
    if (readingAhead || !["tokens", "next", "attention"].includes(view)) return;
    readingAhead = true;
    await send({ ...click(), view: "surprise" });
    readingAhead = false;
  }

  function show(reply) {
    const focused = result.contains(document.activeElement) && document.activeElement.id;
    byId("problem").hidden = !reply.title;
    byId("problem").textContent = reply.title ? `${reply.title}. ${reply.advice}` : "";
    result.innerHTML = reply.html ?? ""; // escaped by the server's templates
    result.dataset.view = view;
    outdated = false;
    if (focused) byId(focused)?.focus({ preventScroll: true });
    const summary = result.querySelector("[data-say]");
    byId("said").textContent = summary ? summary.dataset.say || summary.textContent : "";
  }

  const canSample = () => result.querySelector("[data-pick]") !== null;

  function controls() {
    const temperature = byId("temperature").valueAsNumber;
    byId("degrees").textContent = temperature ? temperature.toFixed(2) : "0, greedy";
    byId("undo").ariaDisabled = !chosen.pick.length;
    byId("sample").ariaDisabled = !canSample();
  }

  /** Picks and a word's number belong to the tokens that they were chosen in. */
  function startOver() {
    Object.assign(chosen, { pick: [], sample: 0, word: null });
    outdated = true;
    refresh();
  }

  function open(tab) {
    view = tab.dataset.view;
    for (const other of tabs) Object.assign(other, { ariaSelected: other === tab, tabIndex: other === tab ? 0 : -1 });
    for (const part of form.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(view);
    byId("panel").setAttribute("aria-labelledby", tab.id);
    history.replaceState(null, "", `#${view}`);
    result.replaceChildren();
    chosen.sample = 0;
    refresh();
  }

  function addTurn(role, text) {
    const turn = byId("turn").content.firstElementChild.cloneNode(true);
    turn.querySelector("select").value = role;
    turn.querySelector("textarea").value = text;
    return byId("turns").appendChild(turn);
  }

  form.addEventListener("submit", (event) => event.preventDefault());

  form.addEventListener("input", ({ target }) => {
    if (target.id === "temperature") return refresh({ keepsAnswer: true });
    if (target.id === "layer" || target.id === "head") chosen[target.id] = target.value ? Number(target.value) : null;
    if (target.id === "model") Object.assign(chosen, { layer: null, head: null });
    return ["layer", "head", "other", "words"].includes(target.id) ? refresh() : startOver();
  });

  form.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (!button || button.ariaDisabled === "true") return;
    const data = button.dataset;
    if (data.view) {
      open(button);
    } else if (data.example) {
      byId("text").value = data.example;
      byId("other").value = data.other ?? "";
      startOver();
    } else if (data.pick && !asking) {
      // While an answer is due, the candidates on show may be for the words before.
      chosen.pick = [...chosen.pick, JSON.parse(data.pick)];
      refresh();
    } else if (button.id === "sample") {
      chosen.sample += 1;
      refresh({ keepsAnswer: true });
    } else if (button.id === "undo") {
      Object.assign(chosen, { pick: chosen.pick.slice(0, -1), sample: 0 });
      refresh();
    } else if (data.word && !outdated) {
      chosen.word = Number(data.word);
      refresh();
    } else if (button.id === "add-turn") {
      addTurn("user", "").querySelector("textarea").focus();
      addTurn("assistant", "");
      startOver();
    } else if ("remove" in data) {
      button.closest("li").remove();
      byId("add-turn").focus();
      startOver();
    }
  });

  form.addEventListener("keydown", (event) => {
    if (!event.target.matches("[role=tab], [data-word]") || event.altKey || event.ctrlKey || event.metaKey) return;
    const row = [...event.target.parentElement.children];
    const here = row.indexOf(event.target);
    const next = row[{ ArrowLeft: here - 1, ArrowRight: here + 1, Home: 0, End: row.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.click();
  });

  for (const turn of turns) addTurn(...turn);
  open(tabs.find((tab) => `#${tab.dataset.view}` === location.hash) ?? byId(`tab-${form.dataset.firstView}`));
}

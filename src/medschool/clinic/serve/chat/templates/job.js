// The chat. Its key and its text stay in this script's memory: a browser writes its storage to disk.

const byId = (id) => document.getElementById(id);
const [composer, message, model, turns, attached] = ["composer", "message", "model", "turns", "attached"].map(byId);
const LOST = { title: "The server did not finish", advice: "Check your connection, and try again." };
const OVERTAKEN = { title: "This is no longer the latest question", advice: "Type it again to compare the answers." };
const DOING = { answering: "Answering…", checking: "Checking each claim against the library…", "asking again": "Asking again…" };
const THUMBNAIL = 320;

let conversation = "";
/** What is under way, one thing at a time. Aborting it hangs up, which frees the server. */
let work = null;

const made = (template) => byId(template).content.firstElementChild.cloneNode(true);
const announce = (text) => (byId("status").textContent = text);
const about = () => [...document.querySelectorAll("[data-about]")].find((span) => span.dataset.about === model.value);

function fields(values) {
  return new URLSearchParams({ ...Object.fromEntries(new FormData(composer)), model: model.value, conversation, ...values });
}

/** The response, if it is good. Otherwise it throws what to tell the visitor. */
async function call(path, body, signal, headers) {
  const response = await fetch(composer.dataset.root + path, {
    method: "POST",
    body,
    signal,
    headers: { Accept: "application/json", ...headers },
  });
  if (!response.ok) throw await response.json();
  return response;
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) if (block.startsWith("data: ")) yield JSON.parse(block.slice("data: ".length));
  }
}

function problemNotice(problem) {
  const { title, advice } = problem.title ? problem : LOST;
  const notice = made("problem");
  notice.querySelector("strong").textContent = `${title}.`;
  notice.querySelector("span").textContent = advice;
  return notice;
}

async function exclusively(job) {
  if (work) return;
  work = new AbortController();
  byId("trouble").replaceChildren();
  showWork();
  try {
    await job(work.signal);
  } finally {
    work = null;
    showWork();
  }
}

function showWork() {
  if ([byId("send"), byId("stop")].includes(document.activeElement)) message.focus();
  byId("send").hidden = Boolean(work);
  byId("stop").hidden = !work;
  composer.closest("main").classList.toggle("working", Boolean(work));
}

/** Say one thing to the server. The outcome has `html`, a `problem`, both, or `stopped`. */
async function say(values, signal, hear = () => {}) {
  try {
    for await (const event of eventsOf(await call("/ask", fields(values), signal))) {
      conversation = event.conversation ?? conversation;
      if (typeof event.notes === "string") showNotes(event.notes);
      if (event.status || event.problem) return event;
      hear(event);
    }
    return { problem: LOST };
  } catch (problem) {
    return signal.aborted ? { stopped: true } : { problem };
  }
}

function showNotes(html) {
  const { open } = byId("notes").firstElementChild ?? {};
  byId("notes").innerHTML = html;
  byId("notes").firstElementChild?.toggleAttribute("open", Boolean(open));
}

// Asking

async function ask(signal) {
  const text = message.value.trim();
  const pictures = [...attached.children];
  const turn = made("turn");
  const part = (selector) => turn.querySelector(selector);
  part(".asked .text").textContent = text;
  part(".pictures").append(...pictures);
  part(".doing").textContent = "Waiting for the server…";
  // Without a library no check will follow, so there is nothing to hold back from the clipboard.
  part(".draft").classList.toggle("provisional", "library" in about().dataset);
  message.value = "";
  turns.append(turn);
  showModel();
  turn.scrollIntoView();

  const digests = pictures.map((picture) => picture.dataset.digest).join(" ");
  const outcome = await say({ message: text, pictures: digests }, signal, (event) => {
    if (event.urgent) {
      part(".flag").append(Object.assign(made("urgent"), { textContent: event.urgent }));
      part(".flag").scrollIntoView({ block: "nearest" });
    }
    if (event.working) announce((part(".doing").textContent = DOING[event.working]));
    if (event.working === "answering") part(".draft .text").replaceChildren(); // it may begin again
    if (event.words) part(".draft .text").append(part(".draft .text").firstChild ? event.words : event.words.trimStart());
  });

  if (!turn.isConnected) return; // its conversation was ended
  if (outcome.status && outcome.status !== "error") settle(turn, outcome);
  else breakOff(turn, outcome);
  if (outcome.problem) part(".answer").prepend(problemNotice(outcome.problem));
  // What the model never got goes back to the box, unless the next question is there already.
  if (!outcome.stopped && !Number.isInteger(outcome.turn) && !message.value) {
    attached.append(...pictures);
    if (outcome.problem) message.value = text;
  }
}

function settle(turn, outcome) {
  const answer = turn.querySelector(".answer");
  answer.innerHTML = outcome.html;
  // Numbers begin again after /new, so the last turn with a number is the one meant.
  for (const number of outcome.dropped) {
    const earlier = [...turns.querySelectorAll(`[data-turn="${number}"] .dropped`)].at(-1);
    if (earlier) earlier.hidden = false;
  }
  if (outcome.turn !== null) {
    turn.dataset.turn = outcome.turn;
    turn.querySelector(".asked h2").textContent = `Question ${outcome.turn + 1}`;
    for (const again of turns.querySelectorAll("[data-action=again]")) if (!turn.contains(again)) again.remove();
  }
  announceVerdict(answer);
}

function announceVerdict(element) {
  announce([...element.querySelectorAll(".notice, [data-verdict]")].map((found) => found.textContent.trim()).join(" "));
}

function breakOff(turn, outcome) {
  const draft = turn.querySelector(".draft");
  const said = `${outcome.stopped ? "Stopped" : "Broken off"}. This is not a whole answer, and the model will not see this turn.`;
  draft.classList.add("ended");
  announce((draft.querySelector(".doing").textContent = said));
  if (outcome.problem && !draft.querySelector(".text").textContent) draft.remove();
  turn.querySelector(".answer").insertAdjacentHTML("afterbegin", outcome.html ?? "");
}

async function askAgain(turn, signal) {
  const second = turn.querySelector(".second");
  const waiting = Object.assign(document.createElement("p"), { className: "muted", textContent: DOING["asking again"] });
  second.querySelectorAll(":scope > .notice").forEach((notice) => notice.remove());
  second.append(waiting);
  announce(waiting.textContent);
  const outcome = await say({ message: "/again", again: "yes" }, signal);
  waiting.remove();
  if (outcome.stopped) return announce("Stopped.");
  // A later question may have been answered just as it was stopped here.
  if (Number.isInteger(outcome.turn) && `${outcome.turn}` !== turn.dataset.turn) Object.assign(outcome, { html: "", problem: OVERTAKEN });
  // Earlier comparisons stay, or asking until two answers agree would hide that others did not.
  const added = document.createElement("div");
  added.innerHTML = outcome.html ?? "";
  if (outcome.problem) added.prepend(problemNotice(outcome.problem));
  announceVerdict(added);
  second.append(...added.children);
  second.lastElementChild?.scrollIntoView({ block: "nearest" });
}

// Reading an answer

function showEvidence(link) {
  const number = link.closest("[data-claim]").dataset.claim;
  const evidence = link.closest(".answer").querySelector(`[data-evidence="${number}"]`).content.cloneNode(true);
  const chosen = evidence.querySelector(`[data-source="${link.dataset.source}"]`);
  const first = evidence.querySelector("[data-source]");
  if (chosen && chosen !== first) first.before(chosen);
  byId("evidence").lastElementChild.replaceChildren(evidence);
  byId("evidence").showModal();
  byId("evidence").querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

async function copy(turn, label) {
  const text = [...turn.querySelectorAll("[data-clip]")].map((part) => part.dataset.clip).join("\n\n");
  try {
    await navigator.clipboard.writeText(text);
    label.textContent = "Copied";
  } catch {
    // Browsers offer the clipboard only over TLS and on this computer.
    label.textContent = "Not copied: select the text instead";
  }
  setTimeout(() => (label.textContent = "Copy"), 4000);
}

// Pictures

async function attach(files, signal) {
  announce("Attaching…");
  try {
    conversation ||= (await (await call("/open", fields(), signal)).json()).conversation;
    for (const file of files) {
      const response = await call("/pictures/", file, signal, { conversation });
      const digest = response.headers.get("picture");
      const figure = await thumbnail(await response.blob(), file.name);
      signal.throwIfAborted();
      attached.querySelector(`[data-digest="${digest}"]`)?.remove();
      figure.dataset.digest = digest;
      attached.append(figure);
    }
    announce("Attached.");
  } catch (problem) {
    if (!signal.aborted) byId("trouble").replaceChildren(problemNotice(problem));
  }
}

/** On a canvas, as the content policy allows no picture that lacks an address here. */
async function thumbnail(blob, name) {
  const [figure, picture] = [made("picture"), await createImageBitmap(blob)];
  const canvas = figure.querySelector("canvas");
  const scale = Math.min(1, THUMBNAIL / Math.max(picture.width, picture.height));
  canvas.width = Math.ceil(picture.width * scale);
  canvas.height = Math.ceil(picture.height * scale);
  Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(picture, 0, 0, canvas.width, canvas.height);
  canvas.setAttribute("aria-label", name);
  figure.querySelector("button").addEventListener("click", () => {
    figure.remove();
    message.focus();
  });
  return figure;
}

// The model and the conversation

function showModel() {
  for (const span of document.querySelectorAll("[data-about]")) span.hidden = span !== about();
  model.disabled = Boolean(turns.firstChild);
  byId("fixed")?.toggleAttribute("hidden", !model.disabled);
}

async function offerPictures() {
  const chosen = model.value;
  byId("attach").hidden = true;
  const { sees } = await call("/sight", fields()).then((response) => response.json(), () => ({}));
  if (chosen === model.value) byId("attach").hidden = !sees;
}

function endConversation() {
  work?.abort();
  if (conversation) navigator.sendBeacon(`${composer.dataset.root}/end`, fields());
  conversation = "";
  for (const part of [turns, attached, byId("notes"), byId("trouble"), byId("evidence").lastElementChild]) part.replaceChildren();
  showModel();
}

function listen() {
  composer.addEventListener("submit", (event) => {
    event.preventDefault();
    if (message.value.trim()) exclusively(ask);
    else message.focus();
  });
  message.addEventListener("keydown", (event) => {
    // A phone's keyboard has no Shift+Enter, and an input method ends a word with Enter.
    const typing = event.shiftKey || event.isComposing || event.keyCode === 229 || matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || typing) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  byId("stop").addEventListener("click", () => work?.abort());
  addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && !byId("evidence").open && work?.abort());

  turns.addEventListener("click", (event) => {
    const [link, button, turn] = ["a", "[data-action]", ".turn"].map((selector) => event.target.closest(selector));
    if (link) {
      event.preventDefault();
      showEvidence(link);
    }
    if (button?.dataset.action === "copy") copy(turn, button.firstElementChild);
    if (button?.dataset.action === "again") exclusively((signal) => askAgain(turn, signal));
  });
  byId("notes").addEventListener("click", (event) => {
    const number = event.target.closest("[data-forget]")?.dataset.forget;
    if (!number) return;
    exclusively(async (signal) => {
      const { problem, stopped } = await say({ message: `/forget ${number}` }, signal);
      if (problem) byId("trouble").replaceChildren(problemNotice(problem));
      else if (!stopped) announce("Deleted.");
      message.focus();
    });
  });

  byId("attach").addEventListener("click", () => work || byId("file").click());
  byId("file").addEventListener("change", ({ target }) => {
    exclusively((signal) => attach([...target.files], signal));
    target.value = "";
  });
  message.addEventListener("paste", ({ clipboardData }) => {
    // Word and Excel put a picture of the text beside it.
    if (byId("attach").hidden || clipboardData.getData("text") || !clipboardData.files.length) return;
    exclusively((signal) => attach([...clipboardData.files], signal));
  });

  model.addEventListener("change", () => {
    endConversation();
    offerPictures();
  });
  byId("afresh").addEventListener("click", () => {
    if (turns.firstChild && !confirm("End this conversation? Its turns and notes will be deleted.")) return;
    endConversation();
    offerPictures();
    announce("This is a new conversation.");
    message.focus();
  });
  // Before the cookie goes, which the server needs to end it.
  document.querySelector(".account").addEventListener("submit", endConversation);
  addEventListener("beforeunload", (event) => turns.firstChild && event.preventDefault());
  addEventListener("pagehide", endConversation);

  // So that nothing is scrolled to, or focused, behind the box.
  new ResizeObserver(() => page.style.setProperty("--composer", `${composer.offsetHeight}px`)).observe(composer);
}

if (composer) {
  listen();
  showModel();
  offerPictures();
  message.focus();
}

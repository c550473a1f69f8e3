// The rating page: keys, drafts, and saving without losing what was entered. It works without.

const keySwitch = document.getElementById("use-keys");
const form = document.getElementById("rating");
if (keySwitch) {
  const apply = () => page.classList.toggle("keys-on", keySwitch.checked);
  keySwitch.checked = preferences.get("keys") !== false;
  keySwitch.addEventListener("change", () => {
    preferences.set("keys", keySwitch.checked);
    apply();
  });
  apply();
}
if (form) {
  const seconds = stopwatch();
  const draft = keepDraft(seconds);
  const cursor = axisCursor();
  sendByScript(seconds, draft, cursor);
  listenForKeys(cursor);
  hintAtMore(document.querySelector(".reading"));
}

function hintAtMore(pane) {
  const update = () => pane.classList.toggle("more", pane.scrollHeight - pane.scrollTop - pane.clientHeight > 16);
  pane.addEventListener("scroll", update);
  new ResizeObserver(update).observe(pane);
}

/** Counts the time that the page is visible. */
function stopwatch() {
  let total = Number(form.elements.seconds.value) || 0;
  let since = null;
  const read = () => {
    const now = performance.now();
    if (since !== null) total += (now - since) / 1000;
    since = document.hidden ? null : now;
    return total;
  };
  document.addEventListener("visibilitychange", read);
  read();
  return { read, add: (more) => (total += more) };
}

/** A draft belongs to the revision that its page showed, and is dropped once there is another. */
function keepDraft(seconds) {
  const key = form.getAttribute("action");
  const revision = form.elements.revision.value;
  const entries = () => [...new FormData(form)].filter(([name]) => form.elements[name].type !== "hidden");
  const served = JSON.stringify(entries());
  const refused = "refused" in form.dataset;
  let ended = "conflict" in form.dataset; // what lost a conflict must not come back by itself
  const stored = drafts.get(key);
  if (ended || stored?.revision !== revision) {
    drafts.remove(key);
  } else if (!refused) {
    seconds.add(stored.seconds);
    for (const [name, value] of stored.entries) {
      const field = form.elements[name];
      field.value = value;
      if (value) field.closest?.("details")?.setAttribute("open", "");
    }
    document.getElementById("status").textContent = "Your unsaved entries were restored.";
  }
  const changed = () => !ended && (refused || JSON.stringify(entries()) !== served);
  const correcting = () => revision !== "0" && changed();
  const keep = () => {
    document.getElementById("unsaved").hidden = !correcting();
    if (changed()) drafts.set(key, { revision, entries: entries(), seconds: seconds.read() });
    else drafts.remove(key);
  };
  const end = () => {
    ended = true;
    keep();
  };
  keep();
  form.addEventListener("input", keep);
  addEventListener("pagehide", keep);
  document.querySelector(".account").addEventListener("submit", end);

  // A draft outlives a move to another of our pages, but not its tab. And nothing brings a rater
  // back to an item that is already saved.
  let staying = false;
  addEventListener("click", (event) => (staying = !!event.target.closest("a")));
  addEventListener("beforeunload", (event) => {
    const typed = [...form.querySelectorAll("textarea")].some((box) => box.value !== box.defaultValue);
    const dear = changed() && (typed || form.querySelector("#trouble *"));
    if (correcting() || (dear && !staying)) event.preventDefault();
  });
  if (refused) history.replaceState(null, ""); // so that a reload does not post again
  return { end };
}

/** The axis that digits answer. Past the last, there is none. */
function axisCursor() {
  const axes = [...form.querySelectorAll(".axis")];
  let at;
  const mark = (place) => {
    at = place;
    axes.forEach((axis, n) => axis.classList.toggle("current", n === at));
  };
  const go = (place) => {
    mark(Math.max(0, Math.min(place, axes.length)));
    const target = axes[at]?.querySelector(":checked") ?? axes[at]?.querySelector("input");
    // From a conflict, Enter must not replace a saved rating unawares.
    (target ?? ("conflict" in form.dataset ? null : form.elements.save))?.focus({ preventScroll: true });
    (axes[at] ?? form).scrollIntoView({ block: axes[at] ? "nearest" : "end" });
  };
  axes.forEach((axis, n) => {
    axis.addEventListener("focusin", () => mark(n));
    axis.addEventListener("input", () => axis.classList.remove("missing"));
  });
  mark(Math.max(0, axes.findIndex((axis) => !axis.querySelector(":checked"))));
  return {
    move: (by) => axes.length && go(at + by),
    choose(number) {
      const option = axes[at]?.querySelectorAll("input")[number];
      if (!option) return;
      option.click();
      go(at + 1);
    },
    /** Mark the axes and boxes that the server refused, and go to the first. */
    flag(fields) {
      const missing = axes.filter((axis) => fields.includes(axis.querySelector("input").name.slice("choice.".length)));
      axes.forEach((axis) => axis.classList.toggle("missing", missing.includes(axis)));
      if (missing.length) return go(axes.indexOf(missing[0]));
      for (const box of form.querySelectorAll("textarea")) {
        box.setAttribute("aria-invalid", fields.includes(box.name));
        if (fields.includes(box.name)) typeIn(box);
      }
    },
  };
}

function typeIn(box) {
  box.closest("details")?.setAttribute("open", "");
  box.focus({ preventScroll: true });
  box.parentElement.scrollIntoView({ block: "nearest" });
}

function sendByScript(seconds, draft, cursor) {
  const trouble = document.getElementById("trouble");
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.getAttribute("aria-busy") === "true") return;
    form.setAttribute("aria-busy", "true");
    trouble.replaceChildren();
    document.getElementById("refusal")?.remove();
    form.elements.seconds.value = seconds.read().toFixed(1);
    const reply = await post(form, event.submitter);
    if (reply.next) {
      draft.end();
      location.assign(reply.next);
    } else if (reply.status === 409) {
      draft.end();
      form.append(element("input", { type: "hidden", name: "action", value: event.submitter.value }));
      form.submit(); // the server draws the two versions
    } else {
      form.removeAttribute("aria-busy");
      const notice = element("p", { className: "notice grave" });
      notice.append(element("strong", { textContent: `${reply.title}. ` }), reply.advice);
      if (reply.status === 404) {
        notice.append(" ", element("a", { href: document.querySelector(".brand").href, textContent: "Go on" }));
      }
      trouble.replaceChildren(notice);
      if (reply.fields?.length) cursor.flag(reply.fields);
      else trouble.parentElement.scrollIntoView({ block: "nearest" });
    }
  });
  form.addEventListener("input", () => form.querySelector(".missing") || trouble.replaceChildren());
}

function listenForKeys(cursor) {
  const help = document.getElementById("help");
  const send = (button) => "conflict" in form.dataset || form.requestSubmit(button);
  form.elements["show-help"].addEventListener("click", () => help.showModal());
  if (form.querySelector(".writing") && !("refused" in form.dataset)) form.elements.written.focus({ preventScroll: true });

  function whileTyping(event) {
    const box = event.target;
    if (event.key === "Escape") {
      const outside = box.closest("details") ?? form;
      outside.tabIndex = -1;
      return () => outside.focus({ preventScroll: true });
    }
    if (event.key !== "Enter" || event.shiftKey) return null;
    if (box.name === "skipped") return () => send(form.elements.skip);
    return (event.ctrlKey || event.metaKey) && (() => send(form.elements.save));
  }

  function otherwise(event) {
    if (event.key === "Enter") {
      const control = event.target.closest("a, button, summary");
      return (!control || event.ctrlKey || event.metaKey) && (() => send(form.elements.save));
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return null;
    // By its place where a layout puts something else there, as French does for digits.
    const placed = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
    const key = (/^[a-z0-9?]$/i.test(event.key) ? event.key : placed)?.toLowerCase() ?? "";
    if (/^[0-9]$/.test(key)) return () => cursor.choose((Number(key) + 9) % 10);
    if (key === "j" || key === "k") return () => cursor.move(key === "j" ? 1 : -1);
    const target = document.querySelector(`[data-key="${key}"]`);
    if (!target) return null;
    if (target.matches("a, button")) return () => target.click();
    const box = (target.closest("details") ?? target).querySelector("textarea");
    return () => (box ? typeIn(box) : target.focus());
  }

  addEventListener("keydown", (event) => {
    if (!keySwitch.checked || help.open || event.isComposing) return;
    const act = event.target.matches("textarea") ? whileTyping(event) : otherwise(event);
    if (!act) return;
    event.preventDefault();
    // A key held down would answer every axis, and one pressed during a save would be lost.
    if (!event.repeat && form.getAttribute("aria-busy") !== "true") act();
  });
}

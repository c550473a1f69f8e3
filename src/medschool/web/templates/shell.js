// What every site's script may use: `drafts`, `preferences` and `post`. The job's script follows.

const page = document.documentElement;
const SECONDS_TO_ANSWER = 20;
page.classList.add("scripted");

/** JSON values under a prefix. Where storage is forbidden or full, it forgets. */
function store(area, prefix) {
  const attempt = (use) => {
    try {
      return use(window[area]);
    } catch {
      return null;
    }
  };
  const keys = (storage) => Object.keys(storage).filter((key) => key.startsWith(prefix));
  return {
    get: (key) => attempt((storage) => JSON.parse(storage.getItem(prefix + key))),
    set: (key, value) => attempt((storage) => storage.setItem(prefix + key, JSON.stringify(value))),
    remove: (key) => attempt((storage) => storage.removeItem(prefix + key)),
    clear: () => attempt((storage) => keys(storage).forEach((key) => storage.removeItem(key))),
  };
}

const tab = store("sessionStorage", `${page.dataset.site} `);
/** Unsaved work. It may be about patients, so it ends with the tab, or with its owner's visit. */
const drafts = store("sessionStorage", `${page.dataset.site} ${page.dataset.person} `);
const preferences = store("localStorage", "medschool ");

if (page.dataset.person) {
  const before = tab.get("person");
  if (before && before !== page.dataset.person) {
    tab.clear();
    // Coming from one of our own pages, the visitor did not ask to be someone else.
    const reloaded = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
    const within = document.referrer.startsWith(`${location.origin}/`);
    document.getElementById("other-person").hidden = !(reloaded || within);
  }
  tab.set("person", page.dataset.person);
  document.querySelector(".account").addEventListener("submit", tab.clear);
}

// A page that the Back button revives shows what was true then, and to whoever sits there now.
addEventListener("pageshow", (event) => event.persisted && location.reload());

/** Send a form without leaving it. Only a reply with `next` confirms; others have `title` and `advice`. */
async function post(form, button) {
  const body = new URLSearchParams(new FormData(form));
  if (button?.name) body.set(button.name, button.value);
  try {
    const response = await fetch(form.getAttribute("action"), {
      method: "POST",
      body,
      headers: { Accept: "application/json" },
      signal: AbortSignal.timeout(1000 * SECONDS_TO_ANSWER),
    });
    const reply = await response.json();
    if (reply.next || reply.title) return { ...reply, status: response.status };
  } catch {
    // The reply below fits a lost connection and a proxy's error page alike.
  }
  return {
    title: "Not confirmed: the server did not answer",
    advice: "What you entered is still here. Check your connection and try again. It won't count twice.",
  };
}

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

// Browsers offer the clipboard only over TLS and on this computer.
for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  const label = button.querySelector("[aria-live]");
  const idle = label.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    label.textContent = await navigator.clipboard.writeText(button.dataset.copy).then(() => "Copied", () => "Not copied");
    setTimeout(() => (label.textContent = idle), 2000);
  });
}

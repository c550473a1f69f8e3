// Every form works without this. It adds keys, guards against a second click, and waits.

for (const form of document.querySelectorAll("main form:not([data-download])")) {
  form.addEventListener("submit", (event) => {
    const busy = form.getAttribute("aria-busy") === "true";
    if (busy || (form.dataset.sure && !confirm(form.dataset.sure))) return event.preventDefault();
    form.setAttribute("aria-busy", "true");
    // The visitor may stop the page from loading, and stay here.
    setTimeout(() => form.removeAttribute("aria-busy"), 5000);
  });
}

// `maxlength` would cut a pasted question without a word, and so change what it asks.
for (const box of document.querySelectorAll("[data-longest]")) {
  box.addEventListener("input", () => {
    const long = [...box.value].length > box.dataset.longest;
    box.setCustomValidity(long ? `A question may have ${box.dataset.longest} characters.` : "");
  });
}

for (const step of document.querySelectorAll(".steps details")) {
  step.addEventListener("toggle", () => step.open && step.querySelector("[name=words]").focus());
  step.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    step.open = false;
    step.querySelector("summary").focus();
  });
}

addEventListener("keydown", (event) => {
  const question = document.getElementById("question");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.id === "sql") {
    event.target.form.requestSubmit();
  } else if (event.key === "/" && question && !event.target.matches("input, textarea")) {
    event.preventDefault();
    question.select();
    question.focus();
  }
});

async function reloadWhenReady(address) {
  for (;;) {
    try {
      const response = await fetch(address, { headers: { Accept: "application/json" } });
      if (!(await response.json()).waiting) return location.reload();
    } catch {
      document.querySelector("[data-waiting] [role=status]").textContent =
        "The server did not answer. Still trying.";
      await new Promise((resolve) => setTimeout(resolve, 3000));
    }
  }
}

const waiting = document.querySelector("[data-waiting]");
if (waiting) reloadWhenReady(waiting.dataset.waiting);

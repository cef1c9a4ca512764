// The kernel draws every part, from templates that escape all text. This only places the parts,
// and tells the kernel what the user does.

const PAUSE_IN_TYPING = 200;

function render({ model, el }) {
  el.innerHTML = model.get("_frame");
  const root = el.firstElementChild;
  const search = root.querySelector("[type=search]");
  let unanswered = 0;
  let typing;

  function send(message) {
    root.ariaBusy = ++unanswered > 0;
    model.send(message);
  }

  model.on("msg:custom", () => {
    unanswered = Math.max(0, unanswered - 1);
    root.ariaBusy = unanswered > 0;
  });

  for (const part of root.querySelectorAll("[data-part]")) {
    const trait = `_${part.dataset.part}`;
    model.on(`change:${trait}`, () => place(part, model.get(trait)));
    place(part, model.get(trait));
  }

  // A notebook may draw a cell before it has a size, and the first difference needs one.
  const timeline = root.querySelector("[data-part=timeline]");
  const sized = new ResizeObserver(() => showFirstDifference(timeline));
  sized.observe(timeline);

  search.value = model.get("_search");
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => send({ action: "search", value: search.value }), PAUSE_IN_TYPING);
  });

  root.addEventListener("change", ({ target }) => {
    if (target.matches("select")) send({ ...target.dataset, value: JSON.parse(target.value) });
  });

  root.addEventListener("click", ({ target }) => {
    const { action, value } = target.closest("button[data-action], tr[data-action]")?.dataset ?? {};
    if (action) send({ action, value: JSON.parse(value ?? "null") });
  });

  root.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = event.target;
    const removes = event.submitter?.name === "remove";
    const texts = [...form.querySelectorAll("textarea")].map((box) => (removes ? "" : box.value));
    send({ action: "apply", value: form.dataset.key, texts });
  });

  root.addEventListener("keydown", (event) => {
    // To JupyterLab, a plain key at a menu or a button is a command, such as to delete the cell.
    if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
    // While Chinese is being composed, Enter belongs to the input method.
    const submits = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (submits && event.target.matches("textarea")) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  });

  return () => {
    clearTimeout(typing);
    sized.disconnect();
  };
}

function place(part, html) {
  const focused = part.contains(document.activeElement) && document.activeElement.dataset.focus;
  part.innerHTML = html;
  if (focused) part.querySelector(`[data-focus="${focused}"]`)?.focus({ preventScroll: true });
  showFirstDifference(part);
}

function showFirstDifference(part) {
  const flag = part.querySelector(".flag");
  const below = flag ? flag.getBoundingClientRect().top - part.getBoundingClientRect().top : -Infinity;
  part.scrollTop = Math.max(0, part.scrollTop + below - part.clientHeight / 3);
}

export default { render };

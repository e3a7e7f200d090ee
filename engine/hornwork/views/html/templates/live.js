// The live page: polls the server for rendered sections, and posts the operator's decisions.
const POLL_INTERVAL_MS = 1000;
const token = new URLSearchParams(location.search).get("token");
const overview = document.getElementById("overview");
const reviewSection = document.getElementById("review");
const reviewPanel = document.getElementById("review-item");
const offsets = new Map();
const latestRequests = new Map();
const renderedHtml = new Map();
const staleSections = new Set();
let isBusy = false;

async function request(path, parameters = {}, body = undefined) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`${path}?${new URLSearchParams({ ...parameters, token })}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function showMessage(id, text, tone = "failed") {
  Object.assign(document.getElementById(id), { textContent: text, hidden: !text, className: `notice ${tone}` });
}

// Replaces the content of `element`, keeping its scroll position and which rows are open.
function replaceContent(element, html) {
  if (renderedHtml.get(element) === html) return;
  renderedHtml.set(element, html);
  const oldRows = new Map(selectAll("details[id]", element).map((row) => [row.id, row]));
  const oldBodies = new Map(selectAll(".job[open]", element).map((job) => [job.id, job.lastElementChild]));
  const scrollTop = element.querySelector(".list")?.scrollTop;
  const scrollLeft = element.querySelector(".scroll")?.scrollLeft;
  element.innerHTML = html;
  for (const row of selectAll("details[id]", element)) {
    if (oldBodies.has(row.id)) row.lastElementChild.replaceWith(oldBodies.get(row.id));
    if (oldRows.has(row.id)) row.open = oldRows.get(row.id).open;
  }
  element.querySelector(".list")?.scrollTo({ top: scrollTop });
  element.querySelector(".scroll")?.scrollTo({ left: scrollLeft });
}

// Loads a fragment into `element`. A response that a later request has overtaken is dropped.
async function loadFragment(element, path, parameters) {
  const pending = request(path, parameters).then((response) => response.text());
  latestRequests.set(element, pending);
  const html = await pending;
  if (latestRequests.get(element) === pending) replaceContent(element, html);
}

async function loadSection(section) {
  const search = Object.fromEntries(new FormData(section.querySelector("form.search") ?? undefined));
  const parameters = { ...search, offset: offsets.get(section) ?? 0 };
  await loadFragment(section.querySelector(".content"), `sections/${section.id}`, parameters);
  staleSections.delete(section);
  if (section === reviewSection) markCurrentEntry();
  for (const cache of [renderedHtml, latestRequests]) {
    for (const element of cache.keys()) if (!element.isConnected) cache.delete(element);
  }
}

const loadJob = (job) => loadFragment(job.lastElementChild, "job", { name: job.dataset.job });
const getRevision = () => overview.querySelector("h1").dataset.revision;
const getReviewForm = () => reviewPanel.querySelector("form");
const listQueuedRoles = () => selectAll(".queue [data-review]").map((entry) => entry.dataset.review);

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// Refreshes the stale sections that are on screen, and one other.
async function refreshPage() {
  const revision = getRevision();
  await loadSection(overview);
  document.title = overview.querySelector("h1").dataset.title;
  if (getRevision() !== revision) {
    selectAll("section").forEach((section) => staleSections.add(section));
    await Promise.all(selectAll(".job[open]").map(loadJob));
  }
  const stale = [...staleSections];
  const isUrgent = (section) => section === reviewSection || isOnScreen(section);
  for (const section of [...stale.filter(isUrgent), ...stale.filter((other) => !isUrgent(other)).slice(0, 1)]) {
    await loadSection(section);
  }
  // An output that is on screen is never replaced: a decision is about what was read.
  if (!getReviewForm() && !isBusy) await loadReview(listQueuedRoles()[0]);
}

async function pollServer() {
  const start = performance.now();
  try {
    if (!document.hidden) await refreshPage();
    showMessage("connection", "");
  } catch (error) {
    showMessage("connection", `This page is not being updated: ${error.message}`);
  }
  // On a large run, leave most of the machine to the drive.
  setTimeout(pollServer, Math.max(POLL_INTERVAL_MS, 3 * (performance.now() - start)));
}

function markCurrentEntry() {
  for (const entry of selectAll(".queue [data-review]")) {
    entry.setAttribute("aria-current", entry.dataset.review === getReviewForm()?.dataset.role);
  }
}

async function loadReview(role) {
  renderedHtml.delete(reviewPanel);
  if (role === undefined) reviewPanel.replaceChildren();
  else await loadFragment(reviewPanel, "review", { role });
  markCurrentEntry();
}

async function showReview(role) {
  await loadReview(role);
  getReviewForm()?.focus({ preventScroll: true });
  reviewSection.scrollIntoView();
}

async function stepQueue(step) {
  const roles = listQueuedRoles();
  const role = roles[roles.indexOf(getReviewForm()?.dataset.role) + step];
  const pageButton = selectAll(".pager button", reviewSection).at(step > 0 ? 1 : 0);
  if (role !== undefined) await showReview(role);
  else if (pageButton && !pageButton.disabled) {
    await turnPage(pageButton);
    await showReview(listQueuedRoles().at(step > 0 ? 0 : -1));
  }
}

async function turnPage(button) {
  const section = button.closest("section");
  offsets.set(section, button.dataset.offset);
  await loadSection(section);
}

function openEditor(form, name) {
  for (const editor of selectAll("fieldset", form)) editor.hidden = editor.name !== `${name}-editor`;
  (form.elements[name] ?? form).focus();
}

async function editOutput(form) {
  // Fetched separately: the rendered output is truncated, and its control characters are escaped.
  if (form.dataset.lineEnding === undefined) {
    const { text } = await (await request("text", { version: form.dataset.version })).json();
    form.dataset.lineEnding = text.includes("\r\n") ? "\r\n" : "\n";
    form.elements.text.value = text;
  }
  openEditor(form, "text");
}

async function postDecision(form, decision) {
  const { role, version, overrides } = form.dataset;
  const index = Math.max(0, listQueuedRoles().indexOf(role));
  const isOverride = decision.outcome === "accepted" && !("text" in decision);
  const body = { role, version, overrides: isOverride ? JSON.parse(overrides) : [], ...decision };
  const { message, tone } = await (await request("decisions", {}, body)).json();
  showMessage("decision-result", message, tone);
  await loadSection(reviewSection);
  await showReview(listQueuedRoles()[index] ?? listQueuedRoles()[0]);
}

function submitEditor(form) {
  const { findings, text } = form.elements;
  if (!findings.closest("fieldset").hidden) return postDecision(form, { outcome: "refused", findings: findings.value });
  if (text.closest("fieldset").hidden) return undefined;
  return postDecision(form, { outcome: "accepted", text: text.value.replaceAll("\n", form.dataset.lineEnding) });
}

const REVIEW_KEYS = {
  a: (form) => postDecision(form, { outcome: "accepted" }),
  r: (form) => openEditor(form, "findings"),
  e: editOutput,
  j: () => stepQueue(1),
  k: () => stepQueue(-1),
  Escape: (form) => openEditor(form, ""),
};

// Runs one action at a time, so that a double key press cannot decide on an unread output.
async function runAction(action) {
  if (isBusy) return;
  isBusy = true;
  try {
    await action();
  } catch (error) {
    showMessage("decision-result", error.message);
    document.getElementById("decision-result").scrollIntoView({ block: "nearest" });
  } finally {
    isBusy = false;
  }
}

document.addEventListener("keydown", (event) => {
  const form = getReviewForm();
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  // With an editor open, `a` would accept the unedited version and `j` would discard the edit.
  const isTyping = event.target.matches("input, select") || form?.querySelector("fieldset:not([hidden])");
  let action;
  if (!form || event.repeat) return;
  if (event.key === "Enter" && hasModifier) action = submitEditor;
  else if (event.key === "Escape" && !event.target.matches("input")) action = REVIEW_KEYS.Escape;
  else if (!isTyping && !hasModifier && Object.hasOwn(REVIEW_KEYS, event.key)) {
    // A decision key acts only on an output that is on screen.
    const canAct = isOnScreen(form) || "jk".includes(event.key);
    action = canAct ? REVIEW_KEYS[event.key] : () => form.scrollIntoView();
  }
  if (!action) return;
  event.preventDefault();
  runAction(() => action(form));
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const { key, review, offset } = button?.dataset ?? {};
  if (key) runAction(() => REVIEW_KEYS[key](button.form));
  else if (review) runAction(() => showReview(review));
  else if (offset) runAction(() => turnPage(button));
});

reviewPanel.addEventListener("submit", (event) => {
  event.preventDefault();
  runAction(() => submitEditor(event.target));
});

const reportError = (error) => showMessage("connection", error.message);
document.addEventListener("toggle", ({ target }) => target.matches(".job[open]") && loadJob(target).catch(reportError), true);

enableSearch((section) => {
  offsets.delete(section);
  return loadSection(section).catch(reportError);
});
pollServer();

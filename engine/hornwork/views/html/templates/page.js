// Shared by the report and the live page. The report is readable without it.
const selectAll = (selector, parent = document) => [...parent.querySelectorAll(selector)];

// Opens the row that `hash` names. Returns false if it is not a visible row of this page.
function revealRow(hash) {
  const row = document.getElementById(hash.slice(1));
  if (!(row instanceof HTMLDetailsElement) || row.hidden) return false;
  row.open = true;
  row.scrollIntoView();
  return true;
}

// `applySearch(section)` shows the rows that match the section's search form.
function enableSearch(applySearch) {
  for (const form of selectAll("form.search")) {
    form.hidden = false;
    form.addEventListener("input", () => applySearch(form.closest("section")));
    form.addEventListener("submit", (event) => event.preventDefault());
  }
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[data-section]");
    const hash = link?.getAttribute("href");
    if (!link || revealRow(hash)) return;
    const section = document.getElementById(link.dataset.section);
    const form = section.querySelector("form.search");
    form?.reset();
    if (form) form.elements.text.value = link.dataset.search;
    await applySearch(section);
    if (!revealRow(hash)) section.scrollIntoView();
  });
  revealRow(location.hash);
}

document.addEventListener("pointerover", (event) => {
  const index = event.target.closest("[data-box]")?.dataset.box;
  for (const arrow of selectAll(".arrow")) {
    arrow.classList.toggle("highlighted", arrow.dataset.ends.split(" ").includes(index));
  }
});

// The report has all of its rows, so it filters the jobs in the browser.
enableSearch(() => {
  const { text, state, count } = document.querySelector("#jobs form.search").elements;
  const query = text.value.trim().toLowerCase();
  const jobs = selectAll("#jobs .job");
  for (const job of jobs) {
    const hasState = state.value === "" || job.dataset.state === state.value;
    job.hidden = !hasState || !job.dataset.job.toLowerCase().includes(query);
  }
  const visibleCount = jobs.filter((job) => !job.hidden).length;
  count.value = query || state.value ? `${visibleCount} of the ${jobs.length} on this page` : "";
});

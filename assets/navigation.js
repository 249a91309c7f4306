// One action of the visitor's makes one entry in the history. On a change of page, Streamlit first adds entries for
// the old page with the new page's query, so Back would return to a page that has lost its controls.
if (!window.oneEntryPerAction) {
  window.oneEntryPerAction = true;
  let hasActed = false;
  for (const action of ["pointerdown", "keydown", "click"]) {
    window.addEventListener(action, () => (hasActed = true), true);
  }
  window.addEventListener("popstate", () => (hasActed = false), true);
  const push = history.pushState.bind(history);
  history.pushState = (...entry) => {
    if (hasActed) push(...entry);
    else history.replaceState(...entry);
    hasActed = false;
  };
}

// On a phone the menu covers the page, and Streamlit leaves it open once a page is chosen.
if (!window.menuCloses) {
  window.menuCloses = true;
  window.addEventListener("click", (event) => {
    if (!event.target.closest?.("[data-testid=stSidebarNavLink]")) return;
    document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
  });
}

// What the built pages do beyond showing the chapters.

// A link may lead into a closed solution or digression, or to a closed line of checks.
function openTarget(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  const checks = hash.startsWith("#check-") && target?.parentElement.querySelector("details.checks");
  for (let box = checks || target; box; box = box.parentElement) {
    if (box.matches("details")) box.open = true;
  }
}

function isCut(box) {
  const overflows = (part) => part.scrollWidth > part.clientWidth + 2;
  if (box.matches("div.math")) return [...box.querySelectorAll("mjx-container")].some(overflows);
  // In a line of text, the hidden copy for screen readers always overflows, so measure what is seen.
  const isTooLong = (formula) => formula.offsetWidth > formula.closest(".math").clientWidth + 2;
  if (box.matches("p")) return [...box.querySelectorAll("mjx-math")].some(isTooLong);
  return overflows(box);
}

// A formula, a table or a line of code that is wider than the page says that it scrolls.
function hintAtScrolling() {
  const watcher = new ResizeObserver((changes) => {
    for (const { target } of changes) target.classList.toggle("scrolls", isCut(target));
  });
  const boxes = "div.math, p:has(span.math), article pre, .cell_output .text_html, .pst-scrollable-table-container";
  for (const box of document.querySelectorAll(boxes)) watcher.observe(box);
}

// Where rows have two labels, the second must stay in view beside the first.
function keepSecondLabels() {
  for (const table of document.querySelectorAll("table.dataframe:has(tbody th + th)")) {
    table.style.setProperty("--first-label", `${table.querySelector("tbody th").offsetWidth}px`);
    for (const label of table.querySelectorAll("tbody th:has(+ td)")) label.classList.add("second-label");
  }
}

function enlarge(picture) {
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  dialog.innerHTML = "<button>Close</button>";
  const copy = Object.assign(new Image(), { src: picture.src, alt: picture.alt });
  copy.style.minWidth = `${picture.naturalWidth}px`;
  dialog.append(copy);
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function letFiguresEnlarge() {
  for (const picture of document.querySelectorAll("article figure img")) {
    picture.tabIndex = 0;
    picture.addEventListener("click", () => enlarge(picture));
    picture.addEventListener("keypress", (event) => event.key === "Enter" && enlarge(picture));
  }
}

// Paper is white, and nothing on it can be opened.
function prepareForPaper() {
  const root = document.documentElement;
  const theme = root.dataset.theme;
  const closed = document.querySelectorAll("details:is(.solution, .digression):not([open])");
  root.dataset.theme = "light";
  for (const section of closed) section.open = true;
  const restore = () => {
    root.dataset.theme = theme;
    for (const section of closed) section.open = false;
  };
  addEventListener("afterprint", restore, { once: true });
}

// Sphinx cuts its excerpts from whole pages, with their code, their contents and their raw LaTeX.
function keepExcerptsToProse() {
  const toText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const formula of page.querySelectorAll(".math")) {
      const plain = formula.textContent.match(/^\\\(([^\\{}^_]*)\\\)$/);
      formula.textContent = plain ? plain[1] : "[formula]";
    }
    for (const noise of page.querySelectorAll(".cell, .eqno, #jb-print-docs-body")) noise.remove();
    return toText(page.documentElement.outerHTML, anchor);
  };
}

addEventListener("click", ({ target }) => target.hash && openTarget(target.hash));
addEventListener("beforeprint", prepareForPaper);
addEventListener("DOMContentLoaded", () => {
  letFiguresEnlarge();
  keepSecondLabels();
  openTarget(location.hash);
  if (typeof Search !== "undefined") keepExcerptsToProse();
});
addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  hintAtScrolling();
});

// What the built pages do without a kernel.

// A slider brings a picture for each of its values.
function moveSlider(control) {
  const slider = control.closest(".slider");
  const pictures = [...slider.querySelectorAll("img")];
  const chosen = pictures[control.value];
  for (const picture of pictures) picture.hidden = picture !== chosen;
  slider.querySelector("output").textContent = chosen.dataset.value;
  control.setAttribute("aria-valuetext", chosen.dataset.value);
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
  const closed = document.querySelectorAll("details.solution:not([open])");
  root.dataset.theme = "light";
  for (const solution of closed) solution.open = true;
  const restore = () => {
    root.dataset.theme = theme;
    for (const solution of closed) solution.open = false;
  };
  addEventListener("afterprint", restore, { once: true });
}

// Sphinx cuts its excerpts from pages whose formulas are still LaTeX.
function keepLatexOutOfExcerpts() {
  const toText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const formula of page.querySelectorAll(".math")) {
      const plain = formula.textContent.match(/^\\\(([^\\{}^_]*)\\\)$/);
      formula.textContent = plain ? plain[1] : "[formula]";
    }
    for (const code of page.querySelectorAll(".cell details")) code.remove();
    return toText(page.documentElement.outerHTML, anchor);
  };
}

addEventListener("input", ({ target }) => target.closest(".slider") && moveSlider(target));
addEventListener("beforeprint", prepareForPaper);
addEventListener("DOMContentLoaded", () => {
  letFiguresEnlarge();
  if (typeof Search !== "undefined") keepLatexOutOfExcerpts();
});
addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  hintAtScrolling();
});

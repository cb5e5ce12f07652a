// The little that the pages need beyond htmx. No page has inline script, so the content security policy forbids it.
const systemDark = matchMedia("(prefers-color-scheme: dark)");
const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });

function applyTheme() {
  const theme = localStorage.getItem("theme") ?? "system";
  document.documentElement.classList.toggle("dark", theme === "dark" || (theme === "system" && systemDark.matches));
}
applyTheme();
systemDark.addEventListener("change", applyTheme);
on("click", "[data-theme]", (button) => {
  localStorage.setItem("theme", button.dataset.theme);
  applyTheme();
});

htmx.onLoad((content) => {
  // Unfold's icons are words, which a screen reader would read out.
  for (const icon of content.querySelectorAll(".material-symbols-outlined")) icon.ariaHidden = "true";
  for (const table of content.querySelectorAll(".scroll")) table.tabIndex = 0;
  // A narrow screen shows these tables without their header row.
  for (const row of [content, ...content.querySelectorAll("tr")].filter((each) => each.matches(".stacked tbody > tr")))
    for (const header of row.closest("table").querySelectorAll("thead .named"))
      row.cells[header.cellIndex]?.setAttribute("data-label", header.textContent);
  content.querySelector("#nav-sidebar-apps .active")?.scrollIntoView({ block: "nearest" });
});

// Puts back what was typed into a form that was refused, or sent after the session had ended.
function restore({ address, values }) {
  const target = (form) => new URL(form.getAttribute("action") ?? "", location);
  for (const form of document.querySelectorAll("form[method=post]")) {
    if (target(form).pathname + target(form).search !== address) continue;
    const controls = [...form.querySelectorAll("input:not([type=file]), select, textarea")];
    // These name what the form is about. Another form with the same address is about something else.
    const subjects = controls.filter((each) => each.type === "hidden" && /^(case|golden)$/.test(each.name));
    if (subjects.some((each) => !values[each.name]?.includes(each.value))) continue;
    const left = structuredClone(values);
    for (const control of controls) {
      const sent = left[control.name];
      if (control.matches("[type=checkbox], [type=radio]")) control.checked = Boolean(sent?.includes(control.value));
      else if (control.multiple) for (const option of control.options) option.selected = sent?.includes(option.value);
      else if (sent?.length) control.value = sent.shift();
      if (control.matches("textarea")) control.dispatchEvent(new Event("input", { bubbles: true }));
    }
    if (controls.some((each) => each.type === "text" && each.value)) form.closest("details")?.setAttribute("open", "");
  }
}
document.addEventListener("DOMContentLoaded", () => {
  const unsent = document.getElementById("unsent");
  if (unsent) restore(JSON.parse(unsent.textContent));
});

// A part that updates itself must not show the sign-in page in its place, or wait for ever after an error.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.xhr.responseURL.includes("/accounts/login/")) return;
  detail.shouldSwap = false;
  location.reload();
});
for (const type of ["htmx:sendError", "htmx:responseError"]) {
  on(type, "[data-follows]", (part) => (part.firstElementChild.textContent = "This could not be fetched. Load the page again."));
  on(type, ".further", (row) => (row.firstElementChild.textContent = "The rest could not be fetched. Load the page again."));
  on(type, "[hx-trigger^=every]", (part) => part.querySelector(".out-of-date")?.removeAttribute("hidden"));
}
// A part that updates itself gives the keyboard's focus back to the control that had it.
let focused;
const controlsOf = (part) => [...part.querySelectorAll("a, button, [tabindex]")];
const nameOf = (control) => control.href ?? control.form?.action ?? control.className;
on("htmx:beforeSwap", "[hx-trigger^=every]", (part) => {
  focused = part.contains(document.activeElement) && nameOf(document.activeElement);
});
on("htmx:afterSettle", "[hx-trigger^=every]", (part) => {
  if (focused) controlsOf(part).find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  if (target.closest("[data-menu]")) document.body.classList.toggle("menu-open");
  else if (!target.closest(".sidebar")) document.body.classList.remove("menu-open");
});
on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
});
on("change", "[data-submit]", (control) => {
  if (control.files?.[0]?.size > Number(control.dataset.limit)) return uploadFailed(control.form);
  control.form.requestSubmit(document.getElementById(control.dataset.submit));
});
on("change", "[data-select-all]", (all) => {
  for (const box of all.form.querySelectorAll(`[name=${all.dataset.selectAll}]`)) box.checked = all.checked;
});
// "Tick all" is ticked only while every row is, which more rows or a click can change.
for (const type of ["change", "htmx:afterSettle"])
  on(type, "form:has([data-select-all])", (form) => {
    const all = form.querySelector("[data-select-all]");
    all.checked = !form.querySelector(`[type=checkbox][name=${all.dataset.selectAll}]:not(:checked)`);
  });
// A select with data-shows leaves only that part of its form visible whose data-for is the chosen value.
on("change", "[data-shows]", (select) => {
  for (const part of select.form.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== select.value;
});
on("submit", "[data-confirm]", (form, event) => {
  if (!event.submitter?.matches("[data-no-confirm]") && !confirm(form.dataset.confirm)) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  // Escape leaves a box, so that the shortcuts work again. A box with suggestions closes those first.
  if (event.key === "Escape" && event.target.matches("input:not([aria-expanded=true])")) return event.target.blur();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});

on("dragenter", ".drop", (zone) => zone.classList.add("over"));
for (const type of ["dragleave", "drop"]) on(type, ".drop", (zone) => zone.classList.remove("over"));
on("htmx:xhr:progress", "[data-upload]", (form, { detail }) => {
  const bar = form.querySelector("progress");
  bar.hidden = false;
  if (detail.lengthComputable) bar.value = Math.max(bar.value, detail.loaded / detail.total);
});
for (const type of ["htmx:sendError", "htmx:responseError"]) on(type, "[data-upload]", uploadFailed);
function uploadFailed(form) {
  form.querySelector("[role=alert]").hidden = false;
  form.querySelector("[type=file]").value = "";
}

// What is saved has been seen first.
on("input", "form:has(#difference)", (form) => form.querySelector("#difference").remove());

// `data-only-for="kind integer decimal"` shows a control only while `kind` has one of those values.
// One that has an error stays, and so does a field's filled setting: it would still be saved.
function fitControls(form) {
  for (const control of form.querySelectorAll("[data-only-for]")) {
    const [name, ...values] = control.dataset.onlyFor.split(" ");
    const stays = control.ariaInvalid || (name === "kind" && control.value);
    control.parentElement.hidden = !stays && !values.includes(form.elements[name].value);
  }
}
htmx.onLoad((content) => content.querySelectorAll("form:has([data-only-for])").forEach(fitControls));
on("change", "form:has([data-only-for])", fitControls);

on("input", ".editor textarea", (editor) => {
  editor.rows = Math.max(editor.value.split("\n").length + 1, 20);
  const numbers = Array.from({ length: editor.rows }, (_, index) =>
    Object.assign(document.createElement("span"), { textContent: index + 1 }),
  );
  editor.previousElementSibling.replaceChildren(...numbers);
});
on("click", "[data-line]", (button) => {
  const editor = document.querySelector(".editor textarea");
  const lines = editor.value.split("\n").slice(0, Number(button.dataset.line));
  const end = lines.join("\n").length;
  editor.focus();
  editor.setSelectionRange(end - lines.at(-1).length, end);
  editor.previousElementSibling.children[lines.length - 1].scrollIntoView({ block: "center" });
});

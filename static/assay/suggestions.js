// An input with data-suggest offers keys from that address while someone types. With data-many it holds several.
// data-prefix stands before each key that is chosen.
{
  const list = Object.assign(document.createElement("ul"), { id: "suggestions", className: "suggestions", role: "listbox" });
  const element = (name, properties) => Object.assign(document.createElement(name), properties);
  let asking;

  // All but the item that is being typed. A key with a ';' in it is quoted.
  const earlier = (input) => ("many" in input.dataset ? input.value.match(/^(?:(?:"[^"]*"|[^";])*;)*/)[0] : "");

  function close(input) {
    asking?.abort();
    list.remove();
    input.ariaExpanded = "false";
    for (const name of ["aria-controls", "aria-activedescendant"]) input.removeAttribute(name);
  }

  function show(input, options, note) {
    const chosen = list.isConnected && list.querySelector("[aria-selected=true]")?.dataset.value;
    const items = options.map(({ key, item, name }, index) => {
      const option = element("li", { id: `suggestion-${index}`, role: "option" });
      option.dataset.value = (input.dataset.prefix ?? "") + ("many" in input.dataset ? item : key);
      option.append(element("strong", { textContent: key }), " ", name);
      return option;
    });
    list.replaceChildren(...items, ...(note ? [element("li", { role: "option", ariaDisabled: "true", textContent: note })] : []));
    list.ariaLabel = "Suggestions";
    document.body.append(list); // Where no card or menu clips it.
    const { left, bottom, width } = input.getBoundingClientRect();
    Object.assign(list.style, { minWidth: `${width}px`, left: 0, top: `${bottom + scrollY + 4}px` });
    list.style.left = `${Math.min(left, document.body.clientWidth - list.offsetWidth - 8)}px`;
    input.ariaExpanded = "true";
    input.setAttribute("aria-controls", list.id);
    mark(input, items.find((option) => option.dataset.value === chosen));
  }

  function mark(input, marked) {
    for (const option of list.children) option.ariaSelected = String(option === marked);
    input.setAttribute("aria-activedescendant", marked?.id ?? "");
    marked?.scrollIntoView({ block: "nearest" });
  }

  async function ask(input) {
    asking?.abort();
    const { signal } = (asking = new AbortController());
    mark(input, null);
    const query = { q: input.value.slice(earlier(input).length), site: input.form.elements.site?.value ?? "" };
    const found = new Map();
    await new Promise((resolve) => setTimeout(resolve, 150));
    try {
      // Keys that start so come at once. A search of a large location follows.
      for (let next = `${input.dataset.suggest}?${new URLSearchParams(query)}`; next; ) {
        const answer = await (await fetch(next, { signal })).json();
        for (const option of answer.options) if (option.key !== input.dataset.except) found.set(option.key, option);
        next = answer.next;
        show(input, [...found.values()], next ? "Searching…" : !found.size && "Nothing matches.");
      }
    } catch {
      if (!signal.aborted) close(input); // The key can still be typed in full.
    }
  }

  function take(input, option) {
    input.value = earlier(input) + option.dataset.value;
    close(input);
  }

  const announce = (input) =>
    Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false", autocomplete: "off" });

  // In a select with data-suggests-for, the chosen field says whether that input takes a key, and of what.
  function follow(select) {
    const input = select.form.elements[select.dataset.suggestsFor];
    const address = select.selectedOptions[0]?.dataset.address;
    if (address) announce(input).dataset.suggest = address;
    else for (const name of ["data-suggest", "role", "aria-autocomplete", "aria-expanded"]) input.removeAttribute(name);
  }

  htmx.onLoad((content) => {
    content.querySelectorAll("[data-suggest]").forEach(announce);
    content.querySelectorAll("[data-suggests-for]").forEach(follow);
  });
  on("change", "[data-suggests-for]", follow);
  for (const type of ["input", "click"]) on(type, "[data-suggest]", ask);
  on("focusout", "[data-suggest]", close);
  on("keydown", "[data-suggest]", (input, event) => {
    const options = list.isConnected ? [...list.querySelectorAll("[data-value]")] : [];
    const at = options.findIndex((option) => option.ariaSelected === "true");
    if (event.key === "Escape") close(input);
    else if (event.key === "Enter" && at >= 0) take(input, options[at]);
    else if (event.key === "ArrowDown") options.length ? mark(input, options[(at + 1) % options.length]) : ask(input);
    else if (event.key === "ArrowUp") mark(input, options.at(Math.max(at, 0) - 1));
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The input keeps the focus.
  list.addEventListener("click", (event) => {
    event.stopPropagation(); // A menu that holds the input stays open.
    const option = event.target.closest("[data-value]");
    if (option) take(document.activeElement, option);
  });
}

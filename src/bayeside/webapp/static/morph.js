// Brings the page up to date with a fresh copy, leaving focus, scrolling and typing where they are.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh) || old.hasAttribute("data-keep")) return;
  // Whether a section is unfolded, or a row filtered out, is for the user to say.
  const hers = (name) => name === "open" || name === "hidden";
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !hers(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !hers(name)) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const named = new Map();
  for (const child of [...old.children]) {
    if (child.id && wanted.has(child.id)) named.set(child.id, child);
    else if (child.id) child.remove();
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const same = child.id ? named.get(child.id) : next?.id ? undefined : next;
    if (same?.nodeName !== child.nodeName) {
      old.insertBefore(child, next);
      continue;
    }
    // Moving an element would take its focus away, so what stands before it goes instead.
    while (next && next !== same && !next.id) next = removed(next);
    if (next === same) next = next.nextSibling;
    else old.insertBefore(same, next);
    morph(same, child);
  }
  while (next) next = removed(next);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// Makes each control show what the server holds, unless `spared` says that it holds more.
export function showSaved(root, spared) {
  for (const control of root.querySelectorAll("input[name], select, textarea")) {
    if (control.type === "hidden" || spared(control)) continue;
    if (control.type === "radio" || control.type === "checkbox") {
      control.checked = control.defaultChecked;
    } else if (control.options) {
      const index = Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
      if (control.selectedIndex !== index) control.selectedIndex = index;
    } else if (control.value !== control.defaultValue) {
      control.value = control.defaultValue;
    }
  }
}

// Keeps "Limited" and the namespace picker in step.

import "./forms.js";

const limitedBeside = (element) => element.closest("fieldset")?.querySelector("input[name$=limited]");

// Text that is typed and never chosen is not sent. It must not leave an account that sees everything.
document.addEventListener("input", ({ target }) => {
  const limited = target.closest(".field-namespaces") && limitedBeside(target);
  if (limited) limited.checked = true;
});

// For every form, also in the admin: a double click acts once, and the CSRF token is the current one.

const RETRY_AFTER = 5000;

// Signing in renews the token, which would outdate the forms of every other tab.
function renewToken(form) {
  const cookie = (name) => document.cookie.match(`(?:^|; )${name}=([^;]+)`)?.[1];
  const token = cookie("nsdash_csrftoken") ?? cookie("csrftoken"); // The cookie has the first name when nsdash is under a path.
  const field = form.elements.csrfmiddlewaretoken;
  if (token && field) field.value = token;
}

// The second click may land on whatever the first one opened or uncovered, so it is dropped everywhere.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("button, input[type=submit], [data-close]")) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);

document.addEventListener("submit", ({ target }) => renewToken(target), true);

// On the window, so that it runs after the handlers that send a form by themselves.
const leaving = new Set();
window.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (leaving.has(event.target)) return event.preventDefault();
  leaving.add(event.target);
  setTimeout(() => leaving.delete(event.target), RETRY_AFTER);
});
window.addEventListener("pageshow", () => leaving.clear());

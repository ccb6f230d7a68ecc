// What every part of the page shares. Names and messages go through textContent, so they stay text.

export const $ = (selector, root = document) => root.querySelector(selector);
export const copyOf = (template) => $(template).content.firstElementChild.cloneNode(true);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function say(card, message = "", tone = "") {
  const status = $(".status", card);
  status.textContent = message;
  status.className = `status ${tone}`;
}

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
export function setAvailable(button, isAvailable) {
  button.ariaDisabled = String(!isAvailable);
}

/** Run an action, and show its error in the card. */
export async function reporting(card, action) {
  try {
    await action();
  } catch (error) {
    say(card, error.message, "bad");
  }
}

/** Resolve to the key of the chosen answer, or to "" on Cancel. `answers` maps keys to labels. */
export function ask(question, answers, { destructive = false } = {}) {
  const dialog = copyOf("#question");
  $("p", dialog).textContent = question;
  const cancel = $("button", dialog);
  for (const [value, textContent] of Object.entries(answers)) {
    const className = destructive ? "danger" : "";
    cancel.before(Object.assign(cancel.cloneNode(), { value, textContent, className }));
  }
  // A second press of Enter must not erase anything.
  cancel.autofocus = destructive;
  for (const button of dialog.querySelectorAll("button")) {
    button.onclick = () => dialog.close(button.value);
  }
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

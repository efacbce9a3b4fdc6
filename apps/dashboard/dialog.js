// A modal form that stays open until its action has taken effect, and shows the reason if it is refused.

import { reasonOf } from "./api.js";
import { h, patch } from "./dom.js";
import { button } from "./parts.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {[value: string, label: string][]} [choices] Makes it a list to choose from.
 * @property {string | number} [initial]
 * @property {import("./dom.js").Props} [input] The attributes of its <input>.
 *
 * @typedef {object} Form
 * @property {string} title
 * @property {string} about
 * @property {string} verb
 * @property {boolean} [destructive]
 * @property {Field[]} fields
 * @property {(values: Record<string, string>, progress: (text: string) => void) => Promise<string>} act
 *   Returns what was done, or throws why not.
 */

const NOTICE_MS = 6_000;

/** @param {string[]} values */
export const plainChoices = (values) =>
  values.map((value) => /** @type {[string, string]} */ ([value, value]));

/** @param {string} text */
function notify(text) {
  const notice = document.createElement("p");
  notice.textContent = text;
  document.getElementById("notices")?.append(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

/** @param {Field} field */
function control({ name, label, choices, initial, input }) {
  const id = `field-${name}`;
  const options = choices?.map(([value, text]) =>
    h("option", { value, selected: value === String(initial) }, text),
  );
  return h(
    "div.field",
    {},
    h("label", { for: id }, label),
    options
      ? h("select", { id, name, required: true }, options)
      : h("input", { id, name, value: initial ?? "", autocomplete: "off", ...input }),
  );
}

/** @param {Form} form */
export function openForm(form) {
  const dialog = document.createElement("dialog");
  const shown = { busy: false, progress: "", refusal: "" };

  /** @param {Partial<typeof shown>} change */
  function update(change) {
    Object.assign(shown, change);
    patch(dialog, [
      h(
        "form",
        { onsubmit: submit },
        h("h2", {}, form.title),
        h("p.muted", {}, form.about),
        form.fields.map(control),
        shown.refusal && h("p.refusal", { role: "alert" }, shown.refusal),
        h(
          "footer",
          {},
          h("span.muted", { role: "status" }, shown.progress),
          button(shown.busy ? "Hide" : "Cancel", () => dialog.close()),
          h(
            "button.button",
            { class: form.destructive ? "danger" : "primary", "aria-disabled": String(shown.busy) },
            form.verb,
          ),
        ),
      ),
    ]);
  }

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    if (shown.busy) return;
    const entries = [...new FormData(/** @type {HTMLFormElement} */ (event.target))];
    const values = Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
    update({ busy: true, progress: "Asking…", refusal: "" });
    try {
      notify(await form.act(values, (progress) => update({ progress })));
      dialog.close();
    } catch (error) {
      if (!dialog.open) notify(`${form.title}: ${reasonOf(error)}`);
      update({ busy: false, progress: "", refusal: reasonOf(error) });
    }
  }

  dialog.setAttribute("aria-label", form.title);
  dialog.onclose = () => dialog.remove();
  update({});
  document.body.append(dialog);
  dialog.showModal();
}

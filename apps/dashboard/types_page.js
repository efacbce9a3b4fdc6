// The types of components and policies that this node has.

import { get } from "./api.js";
import { h } from "./dom.js";
import { panel } from "./parts.js";

/** @import { ComponentType, Page } from "./shapes.js" */

/** @param {ComponentType} type */
const typePanel = ({ name, plugin, summary, options }) =>
  panel(
    name,
    plugin && h("span.tag", {}, `plug-in ${plugin}`),
    h(
      "div.reference",
      {},
      summary && h("p", {}, summary),
      h(
        "dl",
        {},
        options.flatMap((option) => [
          h("dt", {}, h("code", {}, option.name)),
          h("dd.muted", {}, option.meaning),
        ]),
      ),
    ),
  );

/** @implements {Page} */
export class TypesPage {
  title = "Types";
  /** @type {{components: ComponentType[], policies: ComponentType[]} | undefined} */
  #types;

  async refresh() {
    this.#types ??= await get("v1/types");
  }

  view() {
    return Object.entries({ Components: this.#types?.components, Policies: this.#types?.policies }).flatMap(
      ([kind, types]) =>
        types?.length ? [h("h1", {}, kind), h("div.masonry", {}, types.map(typePanel))] : [],
    );
  }
}

// Cards that can be sorted, filtered and put side by side. Few are drawn at once, however many there are.

const CARDS_AT_ONCE = 48;

const FILTERS = {
  All: () => true,
  Familiar: (item) => item.mean && !item.unfamiliar,
  Unfamiliar: (item) => item.unfamiliar,
  Failed: (item) => !item.mean || !item.rows.every(isOk),
};

/** Without intervals a model gives no disagreement, but its shares imply the same order. */
const discord = (row) => row.disagreement ?? 1 - MODEL.outputs.reduce((sum, output) => sum + row[output] ** 2, 0);

const ORDERS = [
  { title: "Input order" },
  ...MODEL.outputs.map((output) => ({ title: titleOf(output), output, key: (row) => row[output] })),
  ...(IS_RANKER && !MODEL.has_disagreement ? [] : [{ title: "Disagreement", key: discord }]),
];

class Gallery {
  items = [];
  picked = [];
  limit = CARDS_AT_ONCE;

  /** `closerLook(item)` may return more to show in an item's dialog. */
  constructor(root, closerLook = () => null) {
    const select = (titles) => h("select", {}, titles.map((title) => h("option", {}, title)));
    const labelled = (text, control) => h("label", {}, h("span", {}, text), control);
    this.closerLook = closerLook;
    this.order = select(ORDERS.map((order) => order.title));
    this.order.selectedIndex = IS_RANKER && !MODEL.within_groups ? 1 : 0;
    this.direction = select(["Highest first", "Lowest first"]);
    this.filter = select(Object.keys(FILTERS));
    this.search = h("input", { type: "search", placeholder: "Part of a name" });
    this.tally = h("p.hint", { role: "status" });
    this.cards = h("div.cards");
    this.more = h("button.more", { onclick: () => this.showMore() }, "Show more");
    this.tray = h("div.tray", { role: "status" });
    const controls = h(
      "div.controls",
      { oninput: () => this.draw(CARDS_AT_ONCE) },
      labelled("Sort by", this.order),
      labelled("Direction", this.direction),
      labelled("Show", this.filter),
      labelled("Find", this.search),
      this.tally,
    );
    root.replaceChildren(controls, this.cards, this.more, this.tray);
  }

  add(items) {
    this.items = this.items.concat(items.map(summarised));
    this.draw();
  }

  clear() {
    this.items = [];
    this.pick([]);
    this.draw(CARDS_AT_ONCE);
  }

  /** Items without a prediction come last in either direction, and have no rank. */
  sorted({ key }) {
    if (!key) return this.items.map((item) => ({ item }));
    const sign = this.direction.selectedIndex ? 1 : -1;
    const valued = this.items.filter((item) => item.mean).map((item) => ({ item, value: key(item.mean) }));
    valued.sort((a, b) => sign * (a.value - b.value));
    return [
      ...valued.map(({ item }, place) => ({ item, rank: place + 1 })),
      ...this.items.filter((item) => !item.mean).map((item) => ({ item })),
    ];
  }

  draw(limit = this.limit) {
    const order = ORDERS[this.order.selectedIndex];
    const text = this.search.value.toLowerCase();
    const wanted = (item) => FILTERS[this.filter.value](item) && item.name.toLowerCase().includes(text);
    const found = this.sorted(order).filter(({ item }) => wanted(item));
    const cards = found.slice(0, limit).map(({ item, rank }) => this.cardOf(item, rank, order.output));
    // Cards that are in place stay there, so a new arrival takes nobody's focus away.
    const kept = new Set(cards);
    for (const child of [...this.cards.children]) if (!kept.has(child)) child.remove();
    cards.forEach((each, place) => {
      if (this.cards.children[place] !== each) this.cards.insertBefore(each, this.cards.children[place]);
    });
    if (!cards.length) this.cards.append(h("p.empty", {}, "No item matches."));
    this.limit = limit;
    this.direction.disabled = !order.key;
    this.more.hidden = found.length <= limit;
    this.tally.textContent = `Showing ${cards.length.toLocaleString("en")} of ${counted(found.length, "item")}`;
  }

  cardOf(item, rank, marked) {
    if (!item.drawn || item.drawn.rank !== rank || item.drawn.marked !== marked) {
      const element = card(item, { rank, marked, actions: item.mean && this.actionsOf(item) });
      item.drawn = { rank, marked, element };
    }
    return item.drawn.element;
  }

  actionsOf(item) {
    item.box = h("input", {
      type: "checkbox",
      checked: this.picked.includes(item),
      "aria-label": `Compare ${item.name}`,
      onchange: () => this.pick(item.box.checked ? [...this.picked, item] : []),
    });
    const look = { "aria-label": `Look closer at ${item.name}`, onclick: () => this.lookCloser(item) };
    return [h("label", {}, item.box, "Compare"), h("button.quiet", look, "Look closer")];
  }

  showMore() {
    const firstNew = this.limit;
    this.draw(this.limit + CARDS_AT_ONCE);
    this.cards.children[firstNew].querySelector("input")?.focus({ preventScroll: true });
  }

  /** The second pick opens the two side by side. */
  pick(items) {
    for (const item of this.picked) item.box.checked = items.includes(item);
    this.picked = items;
    this.tray.replaceChildren();
    if (items.length === 1) {
      const cancel = h("button", { onclick: () => this.pick([]) }, "Cancel");
      this.tray.append(h("span", {}, `Pick another item to put beside ${items[0].name}`), cancel);
    } else if (items.length === 2) {
      const pair = h("div.pair", {}, items.map((item) => card(item, { full: true })));
      const dialog = openDialog("Side by side", h("p", {}, difference(...items)), pair);
      dialog.addEventListener("close", () => this.pick([]));
    }
  }

  lookCloser(item) {
    openDialog("A closer look", h("div.single", {}, card(item, { full: true })), this.closerLook(item));
  }
}

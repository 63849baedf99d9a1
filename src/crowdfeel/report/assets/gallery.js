// Cards that can be sorted, filtered and put side by side.

/** report/pages/predictions.py counts by the same rules. */
const FILTERS = {
  All: () => true,
  Familiar: (item) => item.mean && !item.unfamiliar,
  Unfamiliar: (item) => item.unfamiliar,
  Failed: (item) => Object.values(item.failures).some(Boolean),
};

const ORDERS = [
  { title: "Input order" },
  ...SCALES.map((scale) => ({ title: scale.title, column: scale.name, scale })),
  ...MODEL.disagreements.map((column) => {
    const scale = SCALES.find(({ name }) => column === `${name}_disagreement`);
    return { title: `Disagreement${scale ? onScore(scale) : ""}`, column, scale };
  }),
];

/** A model of the order within groups cannot rank items that may be of different ones. */
const RANKED_SCALES = MODEL.within_groups ? [] : SCALES.filter((scale) => IS_RANKER || !scale.is_share);

/** Leave out what people do not type alike: case, accents in either Unicode form, and stray spaces. */
function searchable(text) {
  return text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase().replace(/\s+/g, " ").trim();
}

/** Return the items that have a value, highest first, with their ranks. Equal values share one. */
function ranked(items, column) {
  const sorted = items.filter(({ mean }) => mean?.[column] != null).sort((a, b) => b.mean[column] - a.mean[column]);
  let rank;
  return sorted.map((item, place) => {
    if (item.mean[column] !== sorted[place - 1]?.mean[column]) rank = place + 1;
    // A report that leaves items out has their ranks among all.
    return { item, rank: item.ranks?.[column] ?? rank };
  });
}

class Gallery {
  items = [];
  picked = [];
  drawn = new WeakMap();

  /**
   * `cardsAtOnce` are drawn before the reader must ask for more. `leftOut` counts, for each filter,
   * the items that are not here. `maps` goes to `lookCloser`. With `onRemove`, cards can be removed.
   */
  constructor(root, { cardsAtOnce = Infinity, leftOut = {}, maps, onRemove } = {}) {
    Object.assign(this, { cardsAtOnce, limit: cardsAtOnce, leftOut, maps, onRemove });
    const select = (titles) => h("select", {}, titles.map((title) => h("option", {}, title)));
    this.order = select(ORDERS.map((order) => order.title));
    this.order.selectedIndex = 1 + SCALES.indexOf(RANKED_SCALES[0]);
    this.direction = select(["Highest first", "Lowest first"]);
    this.filter = select(Object.keys(FILTERS));
    this.search = h("input", { type: "search", placeholder: "Part of a name" });
    this.tally = h("p.hint.tally", { role: "status" });
    this.cards = h(SCALES.length - SHARES.length > 1 ? "div.cards.roomy" : "div.cards");
    this.more = h("button.more", { onclick: () => this.showMore() }, "Show more");
    this.tray = h("div.tray", { role: "status" });
    const controls = h(
      "div.controls",
      { oninput: () => this.draw(cardsAtOnce) },
      labelled("Sort by", this.order),
      labelled("Direction", this.direction),
      labelled("Show", this.filter),
      labelled("Find", this.search),
    );
    root.replaceChildren(controls, this.tally, this.cards, this.more, this.tray);

    // Paper has no button for more.
    addEventListener("beforeprint", () => this.draw(this.limit, Infinity));
    addEventListener("afterprint", () => this.draw());
  }

  /** Items with a `key` are kept in its order, so that one which comes back takes its old place. */
  add(items) {
    const added = items.map((item) => ({ ...summarised(item), searchable: searchable(item.name) }));
    this.items = [...this.items, ...added].sort((a, b) => (a.key ?? 0) - (b.key ?? 0));
    this.draw();
  }

  remove(items) {
    const gone = new Set(items);
    this.pick(this.picked.filter((item) => !gone.has(item)));
    this.items = this.items.filter((item) => !gone.has(item));
    this.draw();
  }

  dropFilters() {
    this.filter.selectedIndex = 0;
    this.search.value = "";
    this.draw();
  }

  /** Items without a prediction come last in either direction, and have no rank. */
  sorted({ column }) {
    if (!column) return this.items.map((item) => ({ item }));
    const valued = ranked(this.items, column);
    if (this.direction.selectedIndex) valued.reverse();
    return [...valued, ...this.items.filter((item) => item.mean?.[column] == null).map((item) => ({ item }))];
  }

  draw(limit = this.limit, shown = limit) {
    const order = ORDERS[this.order.selectedIndex];
    const text = searchable(this.search.value);
    const wanted = ({ item }) => FILTERS[this.filter.value](item) && item.searchable.includes(text);
    const found = this.sorted(order).filter(wanted);
    const cards = found.slice(0, shown).map(({ item, rank }) => this.cardOf(item, !MODEL.within_groups && rank, order.scale));
    // Cards that are in place stay there, so a new arrival takes nobody's focus away.
    const kept = new Set(cards);
    for (const child of [...this.cards.children]) if (!kept.has(child)) child.remove();
    let next = this.cards.firstChild;
    for (const each of cards) {
      if (each === next) next = next.nextSibling;
      else this.cards.insertBefore(each, next);
    }
    if (!cards.length) this.cards.append(h("p.empty", {}, "No item matches."));
    this.limit = limit;
    this.direction.disabled = !order.column;
    this.more.hidden = found.length <= shown;
    this.tally.textContent = this.summary(order, cards.length, found.length);
  }

  /** Say what is shown and what is not, in words that also do on paper, where there are no controls. */
  summary({ title, column }, shown, found) {
    const kind = this.filter.selectedIndex ? `${this.filter.value.toLowerCase()} item` : "item";
    const text = this.search.value.trim();
    const order = column ? `by ${title}, ${this.direction.value.toLowerCase()}` : "in input order";
    const [hidden, leftOut] = [this.items.length - found, this.leftOut[this.filter.value]];
    return [
      `Showing ${whole(shown)} of ${counted(found, kind)}${text && ` with “${text}” in the name`}, ${order}.`,
      hidden > 0 && `The filter hides ${counted(hidden, "other")}.`,
      leftOut > 0 && `The report has no room for ${counted(leftOut, `more ${kind}`)}.`,
    ].filter(Boolean).join(" ");
  }

  /** A card is made anew only for another order, when the focus is not in it. */
  cardOf(item, rank, marked) {
    if (!this.drawn.has(item) || this.drawn.get(item).marked !== marked) {
      const look = (peak) => lookCloser(item, { peak, marked, maps: this.maps });
      const element = card(item, { marked, onPeak: look, actions: this.actionsOf(item, look) });
      this.drawn.set(item, { marked, element });
    }
    const { element } = this.drawn.get(item);
    Object.assign(element.querySelector(".rank"), { hidden: !rank, textContent: rank ? whole(rank) : "" });
    return element;
  }

  actionsOf(item, look) {
    const button = (text, verb, onclick) => h("button.quiet", { "aria-label": `${verb} ${item.name}`, onclick }, text);
    const box = h("input", {
      type: "checkbox",
      checked: this.picked.includes(item),
      "aria-label": `Compare ${item.name}`,
      onchange: () => this.pick(box.checked ? [...this.picked, item] : []),
    });
    const actions = [
      item.mean && h("label", {}, box, "Compare"),
      item.mean && button("Look closer", "Look closer at", () => look()),
      this.onRemove && button("Remove", "Remove", () => this.removeByHand(item)),
    ];
    return actions.some(Boolean) && actions;
  }

  boxOf(item) {
    return this.drawn.get(item).element.querySelector(".actions input");
  }

  /** The focus goes to a neighbour, and not back to the top of the page. */
  removeByHand(item) {
    const { element } = this.drawn.get(item);
    const neighbour = element.nextElementSibling ?? element.previousElementSibling ?? this.filter;
    neighbour.focus({ preventScroll: true });
    this.onRemove([item]);
  }

  focusOn(key) {
    this.drawn.get(this.items.find((item) => item.key === key)).element.focus();
  }

  showMore() {
    const firstNew = this.limit;
    this.draw(this.limit + this.cardsAtOnce);
    this.cards.children[firstNew].focus({ preventScroll: true });
  }

  /** The second pick opens the two side by side. */
  pick(items) {
    for (const item of this.picked) this.boxOf(item).checked = items.includes(item);
    this.picked = items;
    this.tray.replaceChildren();
    if (items.length === 1) {
      const cancel = () => {
        this.boxOf(items[0]).focus({ preventScroll: true });
        this.pick([]);
      };
      this.tray.append(h("span", {}, `Pick another item to put beside ${items[0].name}`), h("button", { onclick: cancel }, "Cancel"));
    } else if (items.length === 2) {
      const marked = ORDERS[this.order.selectedIndex].scale;
      const pair = h("div.pair", {}, items.map((item) => card(item, { full: true, marked })));
      const dialog = openDialog("Side by side", h("p", {}, difference(...items)), pair);
      dialog.addEventListener("close", () => this.pick([]));
    }
  }
}

// A double-click counts once. Its second half would land on whatever the first put under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

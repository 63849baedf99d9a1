for (const end of ["best", "worst"]) {
  byId(end).append(...DATA[end].map((item) => card(summarised(item))));
  byId(end).parentElement.hidden = DATA[end].length === 0;
}

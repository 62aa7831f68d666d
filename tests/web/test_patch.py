"""`patch.js`, on random trees."""

from hypothesis import given, settings
from hypothesis import strategies as st

ATTRIBUTES = st.dictionaries(st.sampled_from(["data-key", "class"]), st.sampled_from("abc"))
TREES = st.recursive(
    st.sampled_from(["x", "y", "<i>"]),
    lambda trees: st.tuples(st.sampled_from(["div", "b"]), ATTRIBUTES, st.lists(trees, max_size=4)),
    max_leaves=12,
)
PATCH = """async (forests) => {
  const { element } = await import("/static/dom.js");
  const { fill } = await import("/static/patch.js");
  const build = (tree) => tree.map ? element(tree[0], tree[1], tree[2].map(build)) : tree;
  const root = document.body.appendChild(element("div"));
  const drawn = forests.map(([before, after]) => {
    const view = () => [...before.map(build), element("input"), ...after.map(build)];
    fill(root, view());
    const input = root.querySelector("input");
    root.input ??= Object.assign(input, { value: "typed" });
    return [root.isEqualNode(element("div", {}, view())), input === root.input];
  });
  return [drawn, root.querySelector("input").value];
}"""


def test_a_patched_tree_equals_a_new_one_and_keeps_its_nodes(page):
    page.goto("/study")
    forest = st.lists(TREES, max_size=4)

    @settings(max_examples=25)
    @given(st.lists(st.tuples(forest, forest), min_size=2, max_size=4))
    def check(forests):
        drawn, typed = page.evaluate(PATCH, forests)
        assert drawn == [[True, True]] * len(forests)
        assert typed == "typed"

    check()

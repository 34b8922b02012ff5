export default {
  extends: "stylelint-config-standard",
  // This rule compares selectors by their last part alone, so it pairs rules that never style the same element.
  rules: { "no-descending-specificity": null },
};

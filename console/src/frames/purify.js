// The frame's policy already stops scripts and loads. It does not stop a browser from looking up or
// connecting to a host that a link names, so those go too.

import DOMPurify from "dompurify";

DOMPurify.addHook("uponSanitizeAttribute", (element, attribute) => {
  const allowed = element.matches("img, image, source, feImage") ? /^data:image\// : /^#/;

  if (/^(xlink:)?href$|^src(set)?$/.test(attribute.attrName))
    attribute.keepAttr = allowed.test(attribute.attrValue);
});

/** @param {string} markup */
export function purify(markup) {
  const fragment = DOMPurify.sanitize(markup, {
    RETURN_DOM_FRAGMENT: true,
    FORCE_BODY: true,
    ADD_TAGS: ["use", "foreignobject"],
    HTML_INTEGRATION_POINTS: { foreignobject: true },
    FORBID_TAGS: ["form", "audio", "video"],
  });

  return fragment ?? "";
}

/** Whether the markup that was last purified had any. */
export function hadScripts() {
  return DOMPurify.removed.some((gone) =>
    "element" in gone
      ? gone.element.nodeName.toLowerCase() === "script"
      : gone.attribute?.name.startsWith("on"),
  );
}

// A page or a picture in HTML or SVG.

import { refuseIfBlank, showPage } from "./page.js";
import { perform } from "./stage.js";

perform((source, stage) => {
  const remark = showPage(source, stage);

  refuseIfBlank(stage);
  return remark;
}, false);

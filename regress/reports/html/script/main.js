// Where the script starts. `assets.py` follows the imports from here and joins the files into the page.

import { startAppearance } from "./appearance.js";
import { startKeys } from "./keys.js";
import { startLinks } from "./links.js";
import { applyFilters, startReview } from "./review.js";

startAppearance();
startReview();
applyFilters();
startKeys();
startLinks();

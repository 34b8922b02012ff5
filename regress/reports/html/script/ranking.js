// Where the script of the page that ranks several candidates starts. That page holds no examples.

import { startTheme } from "./theme.js";

startTheme();

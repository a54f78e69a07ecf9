// The server says what the screen shows. These modules keep the document like it, and send back what the user does.

import "./actions.js";
import "./attachments.js";
import "./diff.js";
import "./drafts.js";
import "./keys.js";
import "./reading.js";
import "./sheet.js";
import { navigate } from "./route.js";

navigate();

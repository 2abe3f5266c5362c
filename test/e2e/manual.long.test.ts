// With `long`, the manual's slow commands run too.
import "./manual-commands.test.js";

// The figures in a page that Plotly wrote. Its scripts are read as text, and none is run: their
// calls have nothing but JSON for arguments.

/**
 * @param {string} script
 * @param {number} start within a call's brackets
 * @returns {any[] | null} the arguments from there on
 */
function argumentsAt(script, start) {
  let isInString = false;

  for (let i = start; i < script.length; i++) {
    if (script[i] === "\\") i++;
    else if (script[i] === '"') isInString = !isInString;
    else if (!isInString && "()".includes(script[i])) {
      try {
        return JSON.parse(`[${script.slice(start, i)}]`);
      } catch {
        break;
      }
    }
  }
  return null;
}

/**
 * @param {string} page
 * @returns {Map<string, {data: any, layout: any, frames?: any}>} by the id of each one's element
 */
export function figuresIn(page) {
  const figures = new Map();

  for (const call of page.matchAll(/Plotly\.(newPlot|addFrames)\(\s*["']([^"']*)["']\s*,/g)) {
    const [text, name, id] = call;
    const [first, layout] = argumentsAt(page, call.index + text.length) ?? [];

    if (first && name === "newPlot") figures.set(id, { data: first, layout });
    else if (first && figures.has(id)) figures.get(id).frames = first;
  }
  return figures;
}

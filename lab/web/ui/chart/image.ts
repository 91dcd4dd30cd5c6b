// A chart as a file that stands on its own.
import { saveFile } from "../parts/save";

const SVG = "http://www.w3.org/2000/svg";
const STYLES = [
  ...["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin"],
  ...["opacity", "font-family", "font-size", "text-anchor", "dominant-baseline"],
];
const [PADDING, TITLE_HEIGHT, PIXEL_RATIO] = [16, 28, 3];

function element(name: string, attributes: Record<string, string | number>): SVGElement {
  const made = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  return made;
}

/** With its title and background, and the style sheet's values written into each element. */
function standalone(chart: SVGSVGElement, title: string): Blob {
  const width = chart.width.baseVal.value + 2 * PADDING;
  const height = chart.height.baseVal.value + 2 * PADDING + TITLE_HEIGHT;
  const copy = (source: Element): Node => {
    const kept = [...source.attributes].filter(({ name }) => !["style", "class"].includes(name));
    const style = getComputedStyle(source);
    const made = element(source.localName, {
      ...Object.fromEntries(kept.map(({ name, value }) => [name, value])),
      ...Object.fromEntries(STYLES.map((name) => [name, style.getPropertyValue(name)])),
    });
    for (const node of source.childNodes) {
      made.append(node instanceof Element ? copy(node) : node.cloneNode());
    }
    return made;
  };
  const { color, backgroundColor, fontFamily } = getComputedStyle(chart);
  const font = { "font-family": fontFamily, "font-size": 13, "font-weight": 600 };
  const heading = element("text", { x: PADDING, y: PADDING + 13, fill: color, ...font });
  heading.textContent = title;
  const body = element("g", { transform: `translate(${PADDING},${PADDING + TITLE_HEIGHT})` });
  body.append(...[...chart.children].map(copy));
  const image = element("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  image.append(element("rect", { width, height, fill: backgroundColor }), heading, body);
  return new Blob([new XMLSerializer().serializeToString(image)], { type: "image/svg+xml" });
}

export async function saveChart(chart: SVGSVGElement, title: string, name: string): Promise<void> {
  const svg = standalone(chart, title);
  if (name.endsWith(".svg")) return saveFile(name, svg);
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const canvas = new OffscreenCanvas(PIXEL_RATIO * image.width, PIXEL_RATIO * image.height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  saveFile(name, await canvas.convertToBlob());
}

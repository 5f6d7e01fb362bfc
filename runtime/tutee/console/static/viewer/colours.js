// The 3D view's colours: the theme's, and those that objects say they have.

export const TONES = 8; // of a material, from the darkest to the lightest

export const NAMED = {
  red: "#dc4a44",
  orange: "#f08c2e",
  yellow: "#f0cd3c",
  green: "#4aae5f",
  cyan: "#3cc3d4",
  blue: "#4480e0",
  purple: "#9362d6",
  pink: "#ee86b8",
  brown: "#9a6b45",
  black: "#3a4045",
  grey: "#97a1a7",
  white: "#f1f3f4",
};
const THEMED =
  "accent axis-x axis-y axis-z danger grid halo joint link muted object obstacle series-2 series-3 shadow warn";

/** By the name of its variable in the style sheet. */
export const theme = {};

export function readTheme(node) {
  const style = getComputedStyle(node);
  for (const name of THEMED.split(" ")) theme[name] = style.getPropertyValue(`--${name}`).trim();
  theme.font = `500 12px ${style.fontFamily}`;
}

/** An object's `colour` or `color`, or else a colour in its name, such as "red cup". */
export function colourOf(name, { colour, color }) {
  const words = `${colour ?? color ?? name}`
    .toLowerCase()
    .replace("gray", "grey")
    .split(/[\s_-]/);
  return NAMED[words.find((word) => Object.hasOwn(NAMED, word))] ?? theme.object;
}

const materials = new Map();

/** The tones of a colour such as "#4480e0". */
export function material(colour) {
  if (!materials.has(colour)) {
    const channels = colour.match(/\w\w/g).map((pair) => parseInt(pair, 16));
    const tone = (_, i) => {
      const light = 0.62 + (0.52 * i) / (TONES - 1);
      const lit = (value) =>
        value * Math.min(light, 1) + (255 - value) * Math.max(light - 1, 0) * 2;
      return `rgb(${channels.map((value) => Math.round(lit(value)))})`;
    };
    materials.set(colour, Array.from({ length: TONES }, tone));
  }
  return materials.get(colour);
}

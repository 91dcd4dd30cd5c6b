declare module "*.wasm" {
  /** Relative to the importing script. */
  const path: string;
  export default path;
}

declare module "*.wgsl" {
  const source: string;
  export default source;
}

declare module "*.css";

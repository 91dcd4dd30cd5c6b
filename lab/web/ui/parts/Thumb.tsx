import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  features: Uint8Array | Float32Array;
  /** Of one example. */
  shape: number[];
  index: number;
  label?: string;
}

/** The colours of standardised features below and above the mean, and how many SDs are full. */
const [BELOW, ABOVE, FULL] = [[42, 111, 219], [217, 101, 13], 2.5];

export function isImage(shape: number[]): boolean {
  return shape.length === 3 && (shape[2] === 1 || shape[2] === 3);
}

/** One example: its image, or else its features as a grid of colours. */
export function Thumb({ features, shape, index, label = "" }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = shape.reduce((a, b) => a * b);
  const side = Math.ceil(Math.sqrt(size));
  const [height, width, channels] = isImage(shape) ? shape : [Math.ceil(size / side), side, 1];
  useLayoutEffect(() => {
    const example = features.subarray(index * size, (index + 1) * size);
    const image = new ImageData(width, height);
    for (let pixel = 0; pixel < size / channels; pixel++) {
      const value = example[pixel * channels];
      if (example instanceof Float32Array) {
        image.data.set(value < 0 ? BELOW : ABOVE, 4 * pixel);
        image.data[4 * pixel + 3] = (255 * Math.abs(value)) / FULL;
        continue;
      }
      for (let c = 0; c < 3; c++)
        image.data[4 * pixel + c] = example[pixel * channels + (c % channels)];
      image.data[4 * pixel + 3] = 255;
    }
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [features, index, size, width, height, channels]);
  const naming = label ? { role: "img" as const, "aria-label": label, title: label } : {};
  return <canvas class="thumb" ref={canvas} width={width} height={height} {...naming} />;
}

// Decoding image files in the page. Its counterpart is depthlab/data/own/pillow_decoder.py.
import { MAX_SIDE } from "../../generated/own";

export type Decoded = [height: number, width: number, rgba: Uint8ClampedArray];

/** Few, because a decoded photograph takes tens of megabytes. */
const AT_ONCE = 8;

/** Upright, and at most MAX_SIDE pixels a side. Null for a file that is no readable image. */
export async function decodeImages(files: Blob[]): Promise<Array<Decoded | null>> {
  const canvas = new OffscreenCanvas(MAX_SIDE, MAX_SIDE);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("this browser gives no canvas to decode images on");
  context.imageSmoothingQuality = "high";

  const decoded = new Array<Decoded | null>(files.length).fill(null);
  const queue = files.entries();
  const work = async () => {
    for (const [index, file] of queue) {
      const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" }).catch(
        () => {},
      );
      if (!bitmap) continue;
      const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.min(side, MAX_SIDE));
      context.clearRect(0, 0, width, height);
      context.drawImage(bitmap, 0, 0, width, height);
      bitmap.close();
      decoded[index] = [height, width, context.getImageData(0, 0, width, height).data];
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return decoded;
}

// The first training examples of the chosen dataset. Test examples are never previewed.
import { examples, manifestOf } from "../../lab";
import { manifest, setup } from "./setup";
import { asyncComputed } from "./task";

const COUNT = 10;

export const preview = asyncComputed(
  () => JSON.stringify(manifest.value?.pools.train.shards[0]) ?? false,
  async (signal) => {
    const { dataset } = setup.value;
    const { pools, shape, classes } = manifestOf(dataset);
    const selection = await examples(dataset, "train", Math.min(COUNT, pools.train.size), signal);
    return { ...selection, shape, classes };
  },
);

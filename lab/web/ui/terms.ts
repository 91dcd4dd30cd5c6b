// What each setting and term means, in a sentence or two.
import type { Setup } from "./state/setup";

export const SETTINGS = {
  plan: ["Plan", "Which models to train. Each is trained afresh, once for each seed."],
  seeds: [
    "Seeds",
    "A seed fixes the initial weights and the order of the examples. Arms share their seeds, so luck mostly cancels in their differences. One seed gives no interval.",
  ],
  seed: ["First seed", "The plan's seeds count up from this one."],
  order: [
    "Order of adding",
    "The first model drops nothing. Each next one is trained afresh with one more droppable branch.",
  ],
  study_seeds: ["Seeds", "Leave this empty for the study's own seeds. Tuning keeps its own."],
  hidden: [
    "Hidden widths",
    "The first is the stem's; each further one adds a branch. A residual branch cannot widen, because its bypass carries the first units of its input.",
  ],
  rates: [
    "Drop rate",
    "The chance p that a branch is skipped in a training step. When it runs, its output is multiplied by 1/(1 − p). Evaluation always uses every branch.",
  ],
  drop_schedule: [
    "Schedule",
    "Decreasing starts at the drop rate and falls in a straight line to zero in the last epoch.",
  ],
  unit_dropout: ["Dropout rate", "The chance that a hidden unit is set to zero for one example."],
  dataset: [
    "Dataset",
    "Only the part that a run uses is fetched. Your own data stays on this device.",
  ],
  train_size: ["Training", "The examples that the network learns from."],
  validation_size: [
    "Validation",
    "Held-out examples, scored during training. They draw the curves and select the checkpoint.",
  ],
  test_size: [
    "Test",
    "Held-out examples, read only once training and selection have ended. They are never previewed.",
  ],
  lr: ["Learning rate", "The step size of SGD. Too high diverges; too low learns slowly."],
  epochs: ["Epochs", "Passes over the training examples."],
  batch_size: ["Batch size", "Examples in one step. They share that step's gates."],
  momentum: ["Momentum", "Each step, v = momentum · v + gradient, and then w = w − rate · v."],
  shrinkage: ["Shrinkage", "After each step every weight is multiplied by one minus this."],
  evaluate_every: ["Validate every", "In epochs. The first and the last are always validated."],
  backend: [
    "Backend",
    "The engine that trains. Each must first reproduce PyTorch's numbers on this device. Auto takes the fastest that does.",
  ],
  loss: ["Loss", "Squared error is taken against one-hot targets, and averaged over the outputs."],
  parameterization: [
    "Parameterization",
    "How each layer's initial scale and rate depend on the width. NTP and NTP-LR are one process (lazy) and their curves coincide; so are MuP, MuP-LR and MFP (rich).",
  ],
  sampler: [
    "Sampler",
    "Reshuffle takes a new order every epoch; shuffle-once repeats one order; replacement draws every example independently.",
  ],
  raw_pixels: ["Raw pixels", "Feed pixels as 0 to 255, not 0 to 1."],
  head_relu: ["ReLU on the logits", "A class whose logit falls below zero then gets no gradient."],
  drop_last: ["Skip the last short batch", "So that every step has a full batch."],
} satisfies { [Field in keyof Setup]?: [label: string, help: string] };

export const TERMS = {
  baseline: "The residual network, with nothing dropped.",
  drop: "Stochastic depth: in each training step, whole residual branches are skipped at random, and their work is saved.",
  unit_dropout:
    "Ordinary dropout: single hidden units are set to zero at random. It saves no work.",
  plain: "The same layers without their bypasses.",
  historical:
    "The settings of an older recipe: raw pixels, a ReLU on the logits, shrinkage and a low rate. It is fragile, and some seeds stay at chance.",
  diagram:
    "The stem and the head always run. Each branch between them has a bypass, which alone carries the signal when the branch is dropped. While a model trains, you see the real gates of its latest step, and the share of steps in which each branch was dropped.",
  clocks:
    "Training and evaluation are summed over all runs, so with runs side by side they pass the elapsed time.",
  curves: "Scores on the validation examples, with all branches present. Each line is one run.",
  findings:
    "Each arm is compared with its control seed by seed, only where both had the same network, data, budget, rate, batch and backend. Intervals are 95% Student-t intervals of the paired differences.",
  checkpoints:
    "The selected checkpoint is the earliest with the lowest validation loss. The final one is the last. Both are always reported.",
};

export function described(field: keyof typeof SETTINGS): { label: string; help: string } {
  const [label, help] = SETTINGS[field];
  return { label, help };
}

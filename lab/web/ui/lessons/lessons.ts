// The guided lessons. Adding one is adding a row; `#lesson=id` opens it.

export interface Lesson {
  id: string;
  title: string;
  summary: string;
  /** Its set-up, the controls that it hides and the panel that it opens, as in a link. */
  link: string;
  steps: string[];
  /** Each with what it says. */
  formulas: Array<[formula: string, meaning: string]>;
}

const REGIMES: Lesson["formulas"] = [
  [
    "W ∼ N(0, q / a²),  rate = lr · q",
    "Each layer, with q = a² / fan-in; for the readout, q = 1 / fan-in.",
  ],
  ["a = 1", "Lazy: NTP and NTP-LR, whose curves coincide."],
  ["a = √width", "Rich: μP, μP-LR and mean-field, whose curves coincide."],
];

export const LESSONS: Lesson[] = [
  {
    id: "dropping",
    title: "What dropping a branch does",
    summary: "Skip whole layers while training, then take them out of the trained network.",
    link: "plan=compare&seeds=3&hide=plan,network,data,training,more,tools",
    steps: [
      "Press Run and watch the diagram. A hollow branch is dropped in that step: its bypass carries the signal, and its weights rest.",
      "Read the findings. What did dropping cost in accuracy, and what did it save in time?",
      "Under Runs, open a baseline run and choose “Try all 16 masks”. Do the same for a run that dropped branches. Which network survives the loss of a branch?",
    ],
    formulas: [
      ["h ← relu(h + (W h + b) / (1 − p))", "The branch is kept, with chance 1 − p."],
      ["h ← relu(h)", "The branch is dropped, with chance p."],
      ["h ← relu(h + W h + b)", "Evaluation: inside the ReLU, this is the mean of the two."],
    ],
  },
  {
    id: "seeds",
    title: "Why one seed misleads",
    summary: "See a result change sign when nothing changes but luck.",
    link: "plan=compare&seeds=1&rates=0.1,0.1,0.1,0.1&epochs=5&hide=network,data,training,more,tools",
    steps: [
      "Press Run with one seed. One arm comes out ahead. Would you report that?",
      "Set Seeds to 10 and run again. Each faint dot in the findings is what a study of one seed would have concluded.",
      "An interval that crosses zero means “no difference shown”. It does not mean that the arms are equal.",
    ],
    formulas: [
      [
        "dᵢ = armᵢ − baselineᵢ",
        "The difference for seed i. Both runs start from the same weights.",
      ],
      [
        "mean(d) ± t · sd(d) / √n",
        "The 95% interval: t is 12.7 for 2 seeds, 2.78 for 5, 2.26 for 10.",
      ],
    ],
  },
  {
    id: "checkpoints",
    title: "Selected against final checkpoint",
    summary: "Which model you score is a choice, and it can change the answer.",
    link: "plan=compare&hidden=128,96,64,48,32&train_size=1000&epochs=40&hide=plan,network,data,more,tools",
    steps: [
      "Press Run. With only 1,000 training images, the validation loss falls and then rises again, while accuracy holds.",
      "Under Runs, see at which epoch each checkpoint was selected, and compare the two test scores.",
      "Compare the two intervals in the findings. Choosing the kinder one after seeing both would be cheating, so the lab always reports both.",
    ],
    formulas: [
      ["selected = argminₑ L(e)", "The earliest epoch e with the lowest validation loss L."],
      [
        "L = −mean(log p(label))",
        "A few confident mistakes raise the loss, though accuracy holds.",
      ],
    ],
  },
  {
    id: "lazy-rich",
    title: "Lazy against rich",
    summary: "One network, scaled in two ways. Only one of them learns features.",
    link: "plan=study&study=lazy-rich&hide=tools",
    steps: [
      "Press Run. Each regime first tunes its learning rate on validation data, and then trains on fresh seeds at that rate.",
      "In the findings' first charts, dashed lines are at a rate of 1, as published, and solid ones at the best rates. How much of the dashed gap was the lazy network's poor rate?",
      "Read the findings on test loss, and those under “rate-1”. Does the rich network still lead when both are tuned?",
    ],
    formulas: REGIMES,
  },
  {
    id: "lazy-rich-fashion-mnist",
    title: "Lazy against rich, on clothes",
    summary: "Does the rich network's lead survive a fair choice of rates on other data?",
    link: "plan=study&study=lazy-rich-fashion-mnist&hide=tools",
    steps: [
      "Press Run. It is the last lesson's study, on Fashion-MNIST.",
      "Compare the two regimes at a rate of 1, and then at their best rates. How much of the gap is left, in loss and in accuracy?",
      "Open “tuning”. How far is the lazy network's best rate from one that diverges?",
    ],
    formulas: REGIMES,
  },
  {
    id: "lazy-rich-cifar10",
    title: "Lazy against rich, with a CNN",
    summary: "The same question on CIFAR-10, for the PyTorch trainer and a GPU.",
    link: "plan=study&study=lazy-rich-cifar10&hide=tools",
    steps: [
      "In a terminal, make the dataset: depthlab data cifar10 --out cifar10.dlab",
      "Press “Run on a GPU…”, and give its command in the same folder.",
      "Under Runs, import the results folder. Its charts and findings appear here.",
    ],
    formulas: REGIMES,
  },
  {
    id: "rate-transfer",
    title: "Does the best learning rate transfer?",
    summary: "Tune a narrow network, and see whether its rate suits a wide one.",
    link: "plan=study&study=rate-transfer-quick&hide=tools",
    steps: [
      "Press Run. It trains for one epoch at ten rates and three widths, in both regimes.",
      "In each chart a ring marks a width's best rate, and a cross a rate that diverged. In which regime do the rings stay together?",
      "Take the best rate at width 32 to width 512. What does that cost in each regime?",
    ],
    formulas: [
      ["best = argmin L(lr)", "The rate with the lowest validation loss L. No test image is read."],
      ["rate = lr · a² / fan-in", "A hidden layer's rate: a = 1 when lazy, and √width when rich."],
    ],
  },
  {
    id: "coordinate-check",
    title: "The coordinate check",
    summary: "Measure how far features move as a network widens: the test of a parameterisation.",
    link: "panel=coordinate-check&hide=tools",
    steps: [
      "The check runs by itself. On these log-log axes, a line's slope is the power of the width by which the activations move.",
      "Compare the fitted slopes with theory: −½ when lazy, and 0 when rich.",
      "Set Seeds to 1 and check again. Then try 20 seeds with a rate of 20. When does the theory stop showing?",
    ],
    formulas: [
      ["Δh = √mean((h − h₀)²)", "How far a layer's activations h are from where they began."],
      ["Δh ∝ a / √width", "With a = 1 when lazy, and √width when rich."],
    ],
  },
  {
    id: "samplers",
    title: "With or without replacement",
    summary: "Does it matter to a real network how SGD draws its examples?",
    link: "plan=study&study=samplers&hide=tools",
    steps: [
      "Press Run. On each seed, three runs start from the same weights and differ only in the order of their examples.",
      "Read the findings at both checkpoints. Does an interval exclude zero?",
      "The next lesson asks the same of a problem that is simple enough to solve exactly.",
    ],
    formulas: [
      [
        "(1 − 1/n)ⁿ ≈ 37%",
        "The share of the n examples that an epoch with replacement never draws.",
      ],
      ["0%", "The same for a shuffle, whether it is fresh each epoch or reused."],
    ],
  },
  {
    id: "finite-sum",
    title: "When shuffling wins",
    summary: "On an ill-conditioned problem, shuffling pays only after many epochs.",
    link: "panel=finite-sum&hide=tools",
    steps: [
      "The lines are exact expected losses. At few epochs they lie together. From how many epochs is shuffling twice as good?",
      "Move the condition number. That epoch count follows it, and stays a few times as large.",
      "Press Simulate to check the lines. Then lower n until the shortest runs are left out, and read why.",
    ],
    formulas: [
      [
        "A: fᵢ = (x² + L y² + sᵢ y) / 2",
        "sᵢ is +1 for half of the n functions, and −1 for the rest.",
      ],
      [
        "B: fᵢ = (x² + [sᵢ = 1] L y² + sᵢ y) / 2",
        "Only one half is steep. L is the condition number.",
      ],
      ["η = ln(T) / T", "The step of a run of T steps. It is unstable where η L ≥ 2."],
    ],
  },
];

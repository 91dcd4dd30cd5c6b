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

export const LESSONS: Lesson[] = [
  {
    id: "dropping",
    title: "What dropping a branch does",
    summary: "Skip whole layers while training, then take them out of the trained network.",
    link: "plan=compare&seeds=3&hide=plan,network,data,training,more,tools",
    steps: [
      "Press Run and watch the diagram. A hollow branch is dropped in that step: its bypass carries the signal, and its weights rest.",
      "Read the findings. What did dropping cost in accuracy, and what did it save in time?",
      "Under Runs, open a baseline run and choose “Try all 16”. Do the same for a run that dropped branches. Which network survives the loss of a branch?",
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
];

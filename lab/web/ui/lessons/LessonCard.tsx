import { lessons } from "../state/lessons";
import { NO_FRAMING } from "../state/link";
import { framing } from "../state/view";
import "./lessons.css";

export function LessonCard() {
  const index = lessons.value.findIndex((each) => each.id === framing.value.lesson);
  if (index < 0) return null;
  const [{ title, steps, formulas }, next] = [lessons.value[index], lessons.value.at(index + 1)];
  const leave = () => {
    framing.value = NO_FRAMING;
  };
  return (
    <section class="card lesson" aria-labelledby="lesson-title">
      <header class="row">
        <h2 id="lesson-title">
          <span class="muted">Lesson {index + 1}.</span> {title}
        </h2>
        <span class="row">
          {next && <a href={`#lesson=${next.id}`}>Next lesson</a>}
          <button type="button" onClick={leave}>
            Leave
          </button>
        </span>
      </header>
      <div class="body">
        <ol>
          {steps.map((step) => (
            <li>{step}</li>
          ))}
        </ol>
        <dl>
          {formulas.map(([formula, meaning]) => (
            <>
              <dt>{formula}</dt>
              <dd class="muted">{meaning}</dd>
            </>
          ))}
        </dl>
      </div>
    </section>
  );
}

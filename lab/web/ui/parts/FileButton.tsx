import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";

interface Props {
  accept?: string;
  multiple?: boolean;
  folder?: boolean;
  disabled?: boolean;
  onFiles(files: File[]): unknown;
  children: ComponentChildren;
}

export function FileButton({ accept, multiple, folder, disabled, onFiles, children }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const chosen = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const files = [...(currentTarget.files ?? [])];
    currentTarget.value = ""; // so that the same file can be chosen again
    if (files.length) onFiles(files);
  };
  return (
    <>
      <button type="button" disabled={disabled} onClick={() => input.current?.click()}>
        {children}
      </button>
      <input
        type="file"
        hidden
        ref={input}
        onChange={chosen}
        {...{ accept, multiple, webkitdirectory: folder }}
      />
    </>
  );
}

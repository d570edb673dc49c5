import "./FileDrop.css";
import { FileUp, LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";

interface FileDropProps {
  label?: string;
  hint: ReactNode;
  busy: boolean;
  onFile: (file: File) => void;
}

/** Takes one file, chosen or dropped. */
export function FileDrop(props: FileDropProps) {
  const { label = "Choose a file, or drop it here", hint, busy, onFile } = props;
  return (
    // The input is invisible and covers the label, so the browser handles drops as well as clicks.
    <label className="file-drop">
      {busy ? <LoaderCircle className="spin" /> : <FileUp />}
      <strong>{label}</strong>
      <span className="muted">{hint}</span>
      <input
        type="file"
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) onFile(file);
          // Lets the same file be chosen again once it is fixed.
          target.value = "";
        }}
      />
    </label>
  );
}

import "./clusters.css";
import { useMutation } from "@tanstack/react-query";
import { FileUp, LoaderCircle } from "lucide-react";
import { errorMessage, fieldErrors } from "@/api/errors";
import { DialogActions } from "@/ui/Dialog";
import { Form, Submit, TextArea } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { encodeFile, inspectTalosconfig, type Talosconfig } from "./talosconfig";

/** Takes a talosconfig as a file or a paste, and hands on what the server read in it. */
export function TalosconfigInput({ onRead }: { onRead: (file: Talosconfig) => void }) {
  const upload = useMutation({
    mutationFn: async (file: File) => onRead(await inspectTalosconfig(await encodeFile(file))),
  });

  return (
    <>
      {/* The input covers the label unseen, so the browser handles drops as well as clicks. */}
      <label className="file-drop">
        {upload.isPending ? <LoaderCircle className="spin" /> : <FileUp />}
        <strong>Choose a file, or drop it here</strong>
        <span className="muted">
          Usually <code>~/.talos/config</code>
        </span>
        <input
          type="file"
          onChange={({ target }) => {
            const file = target.files?.[0];
            if (file) upload.mutate(file);
            // Lets the same file be chosen again once it is mended.
            target.value = "";
          }}
        />
      </label>
      {upload.error && (
        <Callout tone="bad">
          {fieldErrors(upload.error).talosconfig ?? errorMessage(upload.error)}
        </Callout>
      )}
      <Form
        onSubmit={async ({ talosconfig = "" }) => {
          upload.reset();
          onRead(await inspectTalosconfig(talosconfig));
        }}
      >
        <TextArea
          label="Or paste the talosconfig"
          name="talosconfig"
          rows={6}
          mono
          wrap="off"
          hint="It is stored encrypted, and nobody can read it back."
        />
        <DialogActions>
          <Submit>Continue</Submit>
        </DialogActions>
      </Form>
    </>
  );
}

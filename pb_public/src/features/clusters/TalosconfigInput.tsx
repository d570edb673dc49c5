import { useMutation } from "@tanstack/react-query";
import { errorMessage, fieldErrors } from "@/api/errors";
import { DialogActions } from "@/ui/Dialog";
import { FileDrop } from "@/ui/FileDrop";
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
      <FileDrop
        hint={
          <>
            Usually <code>~/.talos/config</code>
          </>
        }
        busy={upload.isPending}
        onFile={upload.mutate}
      />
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

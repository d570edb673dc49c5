import { useMutation } from "@tanstack/react-query";
import { LogIn } from "lucide-react";
import type { AuthProviderInfo } from "pocketbase";
import { collection } from "@/api/client";
import { errorMessage, statusOf } from "@/api/errors";
import { Button } from "@/ui/Button";
import { Callout } from "@/ui/Status";

async function signInWith({ name, displayName }: AuthProviderInfo) {
  // Opened before anything is awaited, or the browser would block it as a pop-up.
  const popup = window.open("", "_blank", "popup,width=600,height=720");
  if (!popup)
    throw new Error("The browser blocked the sign-in window. Allow pop-ups and try again.");
  try {
    await collection("users").authWithOAuth2({
      provider: name,
      urlCallback: (url) => popup.location.replace(url),
    });
  } catch (error) {
    if (statusOf(error) !== 0) throw new Error(errorMessage(error));
    throw new Error(`Signing in with ${displayName} was refused or interrupted. Try again.`);
  } finally {
    popup.close();
  }
}

/** A button for each provider. They stay usable during an attempt, whose window may be closed. */
export function SingleSignOn({ providers }: { providers: AuthProviderInfo[] }) {
  const attempt = useMutation({ mutationFn: (started: Promise<void>) => started });
  return (
    <div className="auth-providers">
      {attempt.error && <Callout tone="bad">{attempt.error.message}</Callout>}
      {providers.map((provider) => (
        <Button
          key={provider.name}
          icon={LogIn}
          onClick={() => attempt.mutate(signInWith(provider))}
        >
          Continue with {provider.displayName}
        </Button>
      ))}
      {attempt.isPending && (
        <p className="muted" role="status">
          Go on in the window that opened.
        </p>
      )}
    </div>
  );
}
